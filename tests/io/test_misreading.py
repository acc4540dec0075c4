"""Input that a plain reading would get wrong without a word."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from moocrec_spark.config.inputs import Table
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input import files
from moocrec_spark.io.input.names import Role

LOG = "learner_id,course_id\n17,101\n18,102\n"


def events(tables):
    return sorted(row[:3] for row in tables.events.collect())


@pytest.mark.parametrize(
    ("mark", "given", "message"),
    [
        ("_delta_log/0.json", "lake/table", "Delta format.*no connector.*io.delta:delta-spark"),
        (".hoodie/hoodie.properties", "lake/table", "Hudi format.*hudi-spark-bundle"),
        ("metadata/v1.metadata.json", "lake/table", "Iceberg format.*iceberg-spark-runtime"),
        ("metadata/v1.metadata.json", "lake/table/data", "files of the Iceberg table .*lake/table,"),
        ("_delta_log/0.json", "lake/table/*/*.parquet", "files of the Delta table"),
        ("_delta_log/0.json", "lake", "files of the Delta table"),
    ],
)
def test_a_lake_table_is_never_read_as_loose_files(read, save, tmp_path, mark, given, message):
    save(f"lake/table/{mark}", "{}")
    pq.write_table(pa.table({"learner_id": ["gone"], "course_id": ["1"]}), save("lake/table/data/0.parquet", ""))
    with pytest.raises(InputError, match=message):
        read(str(tmp_path / given))


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_partition_columns_are_text(read, save, tmp_path, format):
    courses = {"007": "007", "7": "7", "v1%3AUni+é 100%25": "v1:Uni+é 100%"}
    for folder in courses:
        path = save(f"a=1/log/learner_id=other/course_id={folder}/part", "learner_id\nu\n")
        if format == "parquet":
            pq.write_table(pa.table({"learner_id": ["u"]}), path)
    assert events(read(str(tmp_path / "a=1/log"))) == [("u", course, 0) for course in courses.values()]


DAMAGED_IDS = {
    "Excel": (LOG + "2.02400E+11,101\n", None, None, {"tolerated_share": 0.5}, "lost digits.*'2.02400E.11'"),
    "one column": (LOG + "17.0,101\n", None, None, {}, "'learner_id' of .*log.csv has '17.0', and .* has '17'"),
    "rerun_of": (LOG, "course_id,rerun_of\n101,\n102,99.0\n", None, {}, "decimal point.*'rerun_of'.*'99.0'"),
    "prerequisites": (LOG, "course_id,prerequisites\n101,\n102,1e+05|101\n", None, {}, "'prerequisites'.*'1e.05'"),
    "opt-outs": (LOG.replace("17", "017"), None, None, {"opt_outs": "learner_id\n17\n"}, "leading zeros.*'17'.*'017'"),
    "lookup": (LOG, None, None, {"lookup": {"path": "key,course_id\n101.0,a\n102.0,b\n"}}, "'key'.*'101.0'"),
    "company": (
        LOG,
        None,
        "learner_id,company\n17,3.0\n",
        {"visibility": "company,course_id\n3,101\n"},
        "'company' of .*learners.csv has '3.0'",
    ),
}


@pytest.mark.parametrize(("log", "courses", "learners", "settings", "message"), DAMAGED_IDS.values(), ids=DAMAGED_IDS)
def test_ids_that_were_taken_for_numbers_are_named(read, save, log, courses, learners, settings, message):
    if "lookup" in settings:
        settings = {"lookup": {"path": save("lookup.csv", settings["lookup"]["path"])}}
    with pytest.raises(InputError, match=message):
        read(log, courses, learners, settings)


def test_ids_that_are_not_evidently_damaged_stay_as_they_are(read):
    tables = read("learner_id,course_id\n1.0,6.00\n1.0,6.01\n1.0,8\n")
    assert events(tables) == [("1.0", course, 0) for course in ("6.00", "6.01", "8")]
    assert ["decimal point" in warning and "'1.0'" in warning for warning in tables.warnings] == [True]


@pytest.mark.parametrize(
    ("table", "name", "columns", "labels", "found"),
    [
        ("interactions", "timestamp", {}, ["id", "Enroll Date"], [1]),
        ("interactions", "timestamp", {}, ["enrolled_at", "created_at", "timestamp"], [2]),
        ("interactions", "timestamp", {}, ["enrolled_at", "created_at"], [1]),
        ("interactions", "timestamp", {"timestamp": ""}, ["timestamp"], []),
        ("interactions", "timestamp", {"completed": "date"}, ["date"], []),
        ("interactions", "learner_id", {}, ["id"], []),
        ("learners", "learner_id", {}, ["id"], [0]),
        ("courses", "title", {}, ["course_name", "course_title"], [0, 1]),
    ],
)
def test_an_alias_comes_after_every_other_name(table, name, columns, labels, found):
    assert Role(table, (), Table(columns=columns)).locate(name, labels) == found


def test_an_ordinary_export_needs_only_its_encoding(read):
    tables = read(
        'Student ID,Course ID,Enroll Date\na,1,14 Mar 2024\na,2,"March 15, 2024"\n',
        'id,Course Name,price,fee\n1,“Café” – 1,"€1.299",$5\n2,Two,"9,99 €",£5\n3,Three,Free,$6\n'.encode("cp1252"),
        settings={"courses": {"encoding": "CP1252"}},
    )
    assert events(tables) == [("a", "1", 1710374400), ("a", "2", 1710460800)]
    assert [(course.title, course.attributes) for course in tables.courses] == [
        ("“Café” – 1", {"price": 1299}),
        ("Two", {"price": 9.99}),
        ("Three", {"price": 0}),
    ]


UNCLEAR_TIMES = {
    "unknown name": ("note,Joined,Seen", "x,3/4/24,1709555400", "has dates in 'Joined' and 'Seen'.*columns.timestamp"),
    "only completions": ("completed_at", "2024-03-04", "has dates in 'completed_at'"),
    "two aliases": ("date,enrolled_at", "2024-03-04,2024-03-05", "'date' and 'enrolled_at' could each be timestamp"),
    "Excel": ("timestamp", "45365.5", "Excel serial date.*'45365.5'.*Format the column as dates"),
}


@pytest.mark.parametrize(("labels", "values", "message"), UNCLEAR_TIMES.values(), ids=UNCLEAR_TIMES)
def test_unclear_times_stop_the_run(read, labels, values, message):
    with pytest.raises(InputError, match=message):
        read(f"learner_id,course_id,{labels}\na,1,{values}\n")


@pytest.mark.parametrize(("other", "clock", "times"), [("position", "position", [2, 1]), ("seat", "none", [0, 0])])
def test_equal_times_are_no_order(read, other, clock, times):
    tables = read(f"learner_id,course_id,timestamp,{other}\na,1,2024-03-04,2\na,2,2024-03-04,1\n")
    assert (tables.clock, [time for _, _, time in events(tables)]) == (clock, times)
    assert "no order" in tables.warnings[0]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_huge_line_is_refused_before_spark_reads_it(read, monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 200_000)
    with pytest.raises(InputError, match="over 16 MB, which is the limit"):
        read(pack((LOG + "19,101\n" * 50_000 + "x" * 400_000 + ",101\n").encode()))


def test_json_may_be_wide_but_not_deep(read):
    def line(extra):
        return json.dumps({"learner_id": 1, "course_id": 2, "extra": None}).replace("null", extra) + "\n"

    assert events(read(line(json.dumps([{"text": '"' + "{[" * 60}] * 60)))) == [("1", "2", 0)]
    with pytest.raises(InputError, match="nested more than 50 deep"):
        read(line("1") + line('{"a":' * 300 + "1" + "}" * 300))
