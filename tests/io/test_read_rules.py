"""What decides whether a course may be offered: leaving, dates, promotions and what was shown."""

from dataclasses import astuple
from datetime import datetime

import pytest

from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.enrolments import enrolments
from moocrec_spark.io.tables import Course, Run

PAIRS = "learner_id,course_id\na,py@1\nb,sql\n"


def at(time):
    return datetime.fromisoformat(time + ("" if "T" in time else "T00:00") + "Z").timestamp()


def test_assigned_and_dropped_as_of_a_day(read):
    log = """learner_id,course_id,timestamp,how,Dropped on
a,1,2024-01-01,manager,2024-02-01
a,2,2024-01-02,self,2024-03-01
a,3,2024-01-03,,yes
a,3,2024-01-09,,yes
a,4,,self,
"""
    mapping = {"columns": {"assigned": "how"}, "true_values": {"assigned": ["manager"]}}
    tables = read(log, settings={"as_of": "2024-03-01", "interactions": mapping})
    assert sorted(map(tuple, enrolments(tables.events, 0).select("course_id", "assigned", "dropped_at").collect())) == [
        ("1", True, at("2024-02-01")),
        ("2", False, float("inf")),
        ("3", False, at("2024-01-03")),
        ("4", False, float("inf")),
    ]
    assert tables.undated == at("2024-01-01")


def test_dated_tables_beside_a_log_without_times(read):
    essay = "word " * 30
    courses = f"""course_id,active,opens,closes,description,notes
py@1,yes,01/03/2024,31/03/2024,{essay},{essay}
py@2,yes,1709555400,2024-07-01 12:00,,{essay}
py@3,no,,,,
sql,yes,0,,,
art,yes,2024-02-01,2024-01-01T00:00Z,,
"""
    promotions = """course_id,rank,job,start_date,end_date,reason
sql,2,,,,
py@2,1.0,,,,For all
py@1,1,HR|Sales,2024-01-01,2024-01-31,For you
sql,2,,,,
"""
    settings = {
        "rerun_pattern": "(.+)@",
        "time_zone": "Europe/Paris",
        "as_of": "2024-03-15",
        "max_cell_length": 100,
        "promotions": promotions,
        "shown": "learner_id,course_id,timestamp\nb,py@2,14/03/2024 13:00\nb,py@2,15/03/2024 01:00\n",
    }
    tables = read(PAIRS, courses, "learner_id,job\na,HR\n", settings)
    # The clocks in Paris go forward on 31 March, so that day has 23 hours.
    runs = [
        Run("py@1", at("2024-02-29T23:00"), at("2024-03-31T22:00")),
        Run("py@2", 1709555400, at("2024-07-01T10:00")),
    ]
    never = Run("art", at("2024-01-31T23:00"), at("2024-01-01"))
    assert tables.courses == [Course("art", runs=[never]), Course("py", runs=runs), Course("sql")]
    january = at("2023-12-31T23:00"), at("2024-01-31T23:00")
    assert [astuple(each) for each in tables.promotions] == [
        (1, "py", "HR", None, *january, "For you"),
        (1, "py", "Sales", None, *january, "For you"),
        (1, "py", None, None, None, None, "For all"),
        (2, "sql", None, None, None, None, None),
    ]
    assert tables.shown.collect() == [("b", "py", at("2024-03-14T12:00"))]
    assert (tables.as_of, tables.clock, tables.event_count, tables.undated) == (at("2024-03-15"), "none", 2, None)
    assert not {"assigned", "dropped"} & set(tables.events.columns)


REFUSALS = {
    "no present": ("course_id,closes\nsql,2024-03-01\n", None, "dates in the courses.*--as-of"),
    "no date order": ("course_id,opens\nsql,03/04/2024\n", None, "'opens' has '03/04/2024'.*input.date_order"),
    "unknown course": (None, "course_id,rank\nart,1\n", "promotes 'art'"),
    "rank": (None, "course_id,rank\nsql,0\n", "'rank' is not a whole number from 1 up, such as '0'"),
    "no companies": (None, "course_id,rank,company\nsql,1,Acme\n", "learners table with a company column"),
}


@pytest.mark.parametrize(("courses", "promotions", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusals_name_the_cause(read, courses, promotions, message):
    with pytest.raises(InputError, match=message):
        read(PAIRS, courses, settings={"promotions": promotions})
