import gzip
import json
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input import delimited
from moocrec_spark.io.tables import EVENTS

HEADER = "learner_id,course_id,timestamp,rating"
CLEAN = HEADER + "\nWHO,café,2024-03-04 12:30:00,4.5\n"
NOON = 1709555400.0

AS_SAVED = {
    "clean.csv": CLEAN,
    "bom-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "bom-quoted.csv": '\ufeff"learner_id","course_id","timestamp","rating"\n"WHO","café","1709555400","4.5"',
    "semicolons.csv": CLEAN.replace(",", ";").replace("4.5", "4,5"),
    "mixed-ends.csv": HEADER + '\r\n,,,\n,,,\r\nWHO,café,1709555400,"4.5"\r\n',
    "cr.csv": CLEAN.replace("\n", "\r"),
    "tabs.txt": CLEAN.replace(",", "\t"),
    "reordered.csv": 'Rating, Course ID ,LearnerId,TIMESTAMP\n4.5, "café", WHO ,1709555400000\n',
    "title.csv": '\ufeffEnrolments report\n"Made on 4 March, 2024",,,\n\n,,,\n' + CLEAN,
    "empty-rows.csv": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "header-twice.csv": CLEAN + HEADER + "\n",
    "part.csv.gz": CLEAN,
    "gzip-unannounced": CLEAN,
    "sub folder/a[1] {b},%20#é.csv": CLEAN,
}


def events(tables):
    return sorted(map(tuple, tables.events.collect()))


def test_files_as_people_save_them(spark, read, save, tmp_path):
    for name, text in AS_SAVED.items():
        content = text.replace("WHO", name[:10]).encode()
        save(f"log/{name}", gzip.compress(content) if "gz" in name else content)
    save("log/_SUCCESS", "not a table")
    save("log/empty.csv", "")
    save("log/later.csv", HEADER + "\nlater,café,1709555401,\n")
    tables = read(str(tmp_path / "log"))
    saved = [(name[:10], "café", NOON, 4.5, None) for name in AS_SAVED]
    expected = spark.createDataFrame([*saved, ("later", "café", NOON + 1, None, None)], EVENTS)
    assert_df_equality(tables.events, expected, ignore_row_order=True, ignore_nullable=True)
    assert (tables.event_count, tables.clock, tables.warnings) == (len(AS_SAVED) + 1, "timestamp", [])


@pytest.mark.parametrize(
    ("name", "encoding"), [("_export.csv", "utf-8"), ("2024-03-04T12:30.csv", "utf-16"), ("x", "iso-8859-1")]
)
def test_any_name_and_a_declared_encoding(read, save, name, encoding):
    tables = read(save(name, CLEAN.encode(encoding)), settings={"interactions": {"encoding": encoding}})
    assert events(tables) == [("WHO", "café", NOON, 4.5, None)]


def test_ids_stay_as_they_are(read):
    ids = ["007", "7", "7.5", "1234567890123456789", "1e5", "NA", "nan", "a@example.org", "学生", "#1", "\ufffd", "a,b"]
    tables = read("user_id,item_id\n" + "".join(f'"{each}","{each}"\n' for each in ids).replace('"#1"', "#1"))
    assert events(tables) == sorted((each, each, 0.0, None, None) for each in ids)
    assert tables.clock == "none"


def test_json_lines_keep_their_numbers_whole(read):
    rows = [
        {"learner_id": 1234567890123456789, "course_id": "007"},
        {"learner_id": "b", "course_id": 7, "position": 2, "rating": 4.5, "completed": True},
    ]
    tables = read("\n".join(json.dumps({"position": 1} | row) for row in rows) + "\n")
    assert events(tables) == [("1234567890123456789", "007", 1.0, None, False), ("b", "7", 2.0, 4.5, True)]
    assert tables.clock == "position"


def test_typed_ids_match_text_ids(spark, read, tmp_path):
    log = {
        "learner_id": [12345678.0, 2.0],
        "course_id": pa.array([Decimal("10.00"), Decimal("20.00")]),
        "timestamp": [datetime.fromtimestamp(NOON + later, UTC) for later in (0.5, 1)],
        "rating": [0.0001, float("nan")],
    }
    pq.write_to_dataset(pa.table(log | {"completed": ["yes", "no"]}), tmp_path / "log", partition_cols=["completed"])
    courses = spark.sql("SELECT 10 AS course_id, array('b', 'a') AS subject, 1.5F AS hours")
    tables = read(str(tmp_path / "log"), courses, "learner_id\n12345678\n2\n")
    assert events(tables) == [("12345678", "10", NOON + 0.5, 0.0001, True), ("2", "20", NOON + 1, None, False)]
    (course,) = tables.courses
    assert (course.id, course.traits, course.attributes) == ("10", {"subject": ["a", "b"]}, {"hours": 1.5})


def test_nanosecond_parquet_is_read_once_spark_allows_it(spark, read, tmp_path):
    path = str(tmp_path / "log.parquet")
    times = pa.array([int(NOON) * 10**9], pa.timestamp("ns"))
    pq.write_table(pa.table({"learner_id": [1], "course_id": [2], "timestamp": times}), path)
    with pytest.raises(InputError, match="nanosAsLong=true"):
        read(path)
    spark.conf.set("spark.sql.legacy.parquet.nanosAsLong", "true")
    try:
        assert events(read(path)) == [("1", "2", NOON, None, None)]
    finally:
        spark.conf.unset("spark.sql.legacy.parquet.nanosAsLong")


@pytest.mark.parametrize(("note", "shared"), [('"a, ""b"""', True), ('"a\nb,c,d"', False)])
def test_a_large_file_is_shared_by_tasks_unless_a_cell_spans_lines(spark, read, monkeypatch, note, shared):
    monkeypatch.setattr(delimited, "SPLIT_BYTES", 1000)
    spark.conf.set("spark.sql.files.maxPartitionBytes", "1000")
    try:
        tables = read("Title\nlearner_id,course_id,note\n" + "".join(f"{n},c,{note}\n" for n in range(150)))
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
    assert {row.learner_id for row in tables.events.collect()} == set(map(str, range(150)))
    assert (tables.events.rdd.getNumPartitions() > 1) == shared


def test_a_changed_file_is_read_afresh_and_release_frees_the_cache(read):
    read("learner_id,course_id\na,1\n")
    tables = read("learner_id,course_id\nb,2\n")
    assert events(tables) == [("b", "2", 0.0, None, None)]
    tables.release()
    assert not any(frame.storageLevel.useMemory for frame in tables.cached)


MANY = "learner_id,course_id,note\n" + "".join(f"{n},{n % 7},x\n" for n in range(20_000))
DAMAGED = {
    "empty": (b"", "log.csv is empty"),
    "blank": ("\n\n", "log.csv is empty"),
    "header only": (HEADER + "\n", "log.csv has no rows"),
    "no id column": ("who;course_id\n1;2\n", "no column 'learner_id'.*who, course_id.*interactions.columns"),
    "column twice": ("learner_id,course_id,Course ID\n1,2,3\n", "2 columns named 'course_id'"),
    "latin-1": (CLEAN.encode("latin-1"), "not UTF-8.*input.interactions.encoding"),
    "utf-16": (CLEAN.encode("utf-16-le"), "not UTF-8"),
    "latin-1 far down": ((MANY + "a,café,x\n").encode("latin-1"), "not UTF-8"),
    "spreadsheet": (b"PK\x03\x04...", "Save it as CSV"),
    "JSON array": ('[\n{"learner_id": 1}]', "JSON Lines"),
    "open quote": ('learner_id,course_id,note\na,1,"x\nb,2,y\n', "never closed"),
    "two open quotes": ('learner_id,course_id,note\na,1,"x\nb,2,"y\n', "never closed"),
    "cut gzip": (gzip.compress(MANY.encode())[:-2000], "cut short"),
    "cut Parquet": (b"PAR1" + bytes(100), "cut short"),
}


@pytest.mark.parametrize(("content", "message"), DAMAGED.values(), ids=DAMAGED)
def test_damaged_files_get_one_message(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "does not exist"),
        ({"a.csv": CLEAN, "b.csv": "learner_id,course_id\n1,2\n"}, "different columns"),
        ({"a.csv": CLEAN, "b.json": "{}"}, "different formats"),
    ],
)
def test_a_folder_must_be_one_table(read, save, tmp_path, files, message):
    for name, content in files.items():
        save(f"log/{name}", content)
    with pytest.raises(InputError, match=message):
        read(str(tmp_path / "log"))
