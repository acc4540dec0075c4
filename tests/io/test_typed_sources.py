"""Excel sheets, pandas DataFrames and typed columns."""

from datetime import UTC, date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from moocrec_spark.config.inputs import Input
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.frames import from_pandas
from moocrec_spark.io.input.read import read_tables
from moocrec_spark.io.input.source import stand_in
from moocrec_spark.io.input.typed import typed_seconds


@pytest.fixture
def far_zone(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    yield
    spark.conf.unset("spark.sql.session.timeZone")


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return str(path)


def test_sheets_of_a_workbook(read, tmp_path):
    book = workbook(
        tmp_path / "platform.xlsx",
        Courses=[["Our catalogue"], [], ["Course ID", "title", "hours"], ["007", "NA", 1.5], [8, "Eight", 2]],
        Log=[["learner_id", "course_id", "timestamp"], [1, "007", date(2024, 3, 4)], [1, 8, datetime(2024, 3, 4, 12)]],
        Rounded=[["learner_id", "course_id"], [202400000000000123456.0, 8]],
    )
    tables = read(f"{book}#Log", book)
    assert [(each.id, each.title, each.attributes) for each in tables.courses] == [
        ("007", "NA", {"hours": 1.5}),
        ("8", "Eight", {"hours": 2}),
    ]
    assert sorted(row[:3] for row in tables.events.collect()) == [("1", "007", 1709510400), ("1", "8", 1709553600)]
    with pytest.raises(InputError, match="Worksheet named 'Nothing' not found"):
        read(f"{book}#Nothing")
    with pytest.raises(InputError, match="lost digits"):
        read(f"{book}#Rounded")


def test_a_pandas_frame_keeps_its_ids_numbers_and_times(spark, read, far_zone):
    log = pd.DataFrame(
        {
            "learner_id": np.array([2**63 + 1, 2], "uint64"),
            "course_id": [7, "007"],
            # The first of these never shows on a clock in the session's zone.
            "timestamp": pd.to_datetime(["2024-03-10 02:30:00.000001999", "2024-07-01 00:00:00.000000000"]),
            "rating": [0.1 + 0.2, np.nan],
            "blank": None,
            "tags": [["a"], []],
            "spent": pd.to_timedelta([1, 2], "h"),
            "name": pd.array(["x", None], "string[pyarrow]"),
            "kind": pd.Categorical(["a", None]),
        }
    ).set_index("learner_id")
    tables = read(from_pandas(spark, log), settings={"time_zone": "Europe/Paris", "time_format": "d MMM yyyy"})
    assert sorted(row[:4] for row in tables.events.collect()) == [
        ("2", "007", datetime(2024, 6, 30, 22, tzinfo=UTC).timestamp(), None),
        (str(2**63 + 1), "7", datetime(2024, 3, 10, 1, 30, 0, 1, tzinfo=UTC).timestamp(), 0.1 + 0.2),
    ]


def test_rule_tables_as_dataframes(spark, tmp_path):
    log = pd.DataFrame({"learner_id": 1, "course_id": ["a", "b"], "timestamp": pd.date_range("2024-03-04", periods=2)})
    frames = {"shown": log[:1], "promotions": pd.DataFrame({"course_id": ["b"], "rank": 1, "ends": date(2024, 4, 1)})}
    given = {stand_in(name): from_pandas(spark, frame) for name, frame in frames.items()}
    nobody = workbook(tmp_path / "nobody.xlsx", Sheet=[["learner_id"]])
    settings = Input(opt_outs=nobody, **{name: stand_in(name) for name in frames})
    tables = read_tables(spark, settings, from_pandas(spark, log), given=given)
    assert tables.shown.collect() == [("1", "a", 1709510400)] and tables.event_count == 2
    assert [(each.rank, each.course_id) for each in tables.promotions] == [(1, "b")]
    tables.release()


def test_typed_times_ignore_the_sessions_zone(spark, far_zone):
    frame = from_pandas(
        spark, pd.DataFrame({"zoned": [pd.Timestamp("2024-03-04 09:00+09:00")], "day": date(2024, 3, 4)})
    )
    seconds = [typed_seconds(field.name, field.dataType, "Europe/Paris") for field in frame.schema]
    assert tuple(frame.selectExpr(*seconds).first()) == (1709510400, 1709510400 - 3600)


def test_a_boolean_column_is_read_as_its_text_would_be(spark, read):
    rows = [("a", "1", True), ("b", "1", False), ("c", "1", None)]
    typed = read(spark.createDataFrame(rows, "learner_id string, course_id string, completed boolean"))
    text = read("learner_id,course_id,completed\na,1,true\nb,1,false\nc,1,\n")
    assert [row.completed for row in sorted(typed.events.collect())] == [True, False, False]
    assert sorted(typed.events.collect()) == sorted(text.events.collect())
    assert typed.reports[0].columns == text.reports[0].columns
