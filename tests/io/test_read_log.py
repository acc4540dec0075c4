import json
from datetime import datetime

import pytest
from pydantic import ValidationError

from moocrec_spark.config.inputs import Input
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.describe import describe_tables
from moocrec_spark.io.tables import REJECTED


def at(day):
    return datetime.fromisoformat(day + "T00:00Z").timestamp()


def dated(*times):
    return "learner_id,course_id,timestamp\n" + "".join(f"a,{place},{time}\n" for place, time in enumerate(times))


def times_of(tables):
    return [row.time for row in sorted(tables.events.collect())]


@pytest.mark.parametrize(("proof", "first"), [("25/04/2024", "2024-04-03"), ("04/25/2024", "2024-03-04")])
def test_one_date_shows_the_order_for_the_whole_column(read, proof, first):
    assert times_of(read(dated("03/04/2024", proof))) == [at(first), at("2024-04-25")]


def test_blank_and_far_future_times_move_to_the_ends_of_the_log(read):
    tables = read(dated("2024-01-01", "2024-02-01", "2024-03-01", "9999-12-31", "0", "NULL"))
    first, last = at("2024-01-01"), at("2024-03-01")
    assert times_of(tables) == [first, at("2024-02-01"), last, last, first, first]
    assert [warning[:25] for warning in tables.warnings] == ["2 events have no time, an", "1 event is dated long aft"]


def test_as_of_hides_later_events_and_completions(read):
    log = """learner_id,course_id,timestamp,completed
a,1,2024-01-01,2024-02-01
a,2,2024-02-29 23:59:59,2024-03-02
a,3,2024-03-01 00:00:00,yes
"""
    tables = read(log, settings={"as_of": "2024-03-01"})
    assert [(row.course_id, row.completed) for row in sorted(tables.events.collect())] == [("1", True), ("2", False)]
    assert (tables.as_of, tables.event_count) == (at("2024-03-01"), 2)


MESSY = """Student,course_id,progress,role,email
a,1,80%,student,a@example.org
a,2,,student,a@example.org
b,1,good,student,b@example.org
NULL,1,5,student,c@example.org
d,1,good,staff,d@example.org
e,1
f,1,5,student,f@example.org,surplus
"""
MAPPED = {"columns": {"learner_id": "student", "rating": "progress"}, "drop": {"role": ["Staff"]}}


def test_tolerated_rows_are_set_aside_with_their_reasons(read):
    tables = read(MESSY, settings={"interactions": MAPPED, "tolerated_share": 0.6})
    assert sorted(map(tuple, tables.events.collect())) == [("a", "1", 0, 80, None), ("a", "2", 0, None, None)]
    assert ", ".join(map(" ".join, tables.rejected.dtypes)) == REJECTED
    rejected = sorted(tables.rejected.collect())
    assert [(row.reason, row.value) for row in rejected] == [
        ("column 'Student' is blank", "NULL"),
        ("column 'progress' is not a number", "good"),
        ("the row has more or fewer cells than the header", "line 7"),
        ("the row has more or fewer cells than the header", "line 8"),
    ]
    assert json.loads(rejected[1].row) == {"Student": "b", "course_id": "1", "progress": "good", "role": "student"}
    assert describe_tables(tables)[1:] == [
        "  2 of 7 rows kept; 2 courses",
        "  Student    ->  learner_id",
        "  course_id  ->  course_id",
        "  progress   ->  rating",
        "  role       ->  row filter",
        "  email      ->  not used",
        "  dropped 2 where the row has more or fewer cells than the header",
        "  dropped 1 where role is Staff",
        "  dropped 1 where column 'Student' is blank",
        "  dropped 1 where column 'progress' is not a number",
    ]


PAIRS = "learner_id,course_id\na,1\nb,2\nc,3\n"
REFUSED = {
    "bad value": (dated("2024-01-01", "soon", "later"), {}, "log.csv: 2 of 3 rows.*'timestamp'.*'later'.*tolerated"),
    "over the share": (MESSY, {"interactions": MAPPED, "tolerated_share": 0.5}, "4 of 7 rows"),
    "broken JSON": (
        '{"learner_id": 1, "course_id": 2}\n{"learner_id": 1, "cou\n',
        {},
        "not a JSON object, such as line 2",
    ),
    "ambiguous dates": (dated("03/04/2024", "05/04/2024"), {}, "does not show.*'03/04/2024'.*input.date_order"),
    "both orders": (dated("25/04/2024", "04/25/2024"), {}, "both day-first and month-first"),
    "bad pattern": (dated("2024"), {"time_format": "yyyy bb"}, "input.time_format"),
    "as_of without times": (PAIRS, {"as_of": "2024-01-01"}, "no timestamps"),
    "nothing left": (dated("2024-01-01"), {"as_of": "2020-01-01"}, "no rows left.*1 where the time is not before"),
    "too many courses": (PAIRS, {"max_courses": 2}, "more than 2 distinct.*input.max_courses"),
    "long cell": (PAIRS + "d,12345\n", {"max_cell_length": 4}, "longer than 4.*input.max_cell_length"),
    "absent mapped column": (PAIRS, {"interactions": {"columns": {"rating": "grade"}}}, "no column 'grade'"),
    "misspelt key": (dated(1), {"interactions": {"columns": {"time": "timestamp"}}}, "columns.time is not one of"),
    "absent filter column": (PAIRS, {"interactions": {"keep": {"role": ["x"]}}}, "no column 'role'"),
    "no lookup path": (PAIRS, {"lookup": {"columns": {"key": "id"}}}, "input.lookup.path"),
    "no learners table": (PAIRS, {"learner_numbers": ["age"]}, "need a learners table"),
    "no companies": (PAIRS, {"visibility": "company,course_id\nx,1\n"}, "company column"),
}


@pytest.mark.parametrize(("log", "settings", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(read, log, settings, message):
    with pytest.raises(InputError, match=message):
        read(log, settings=settings)


@pytest.mark.parametrize("own", [None, "20000"])
def test_reading_leaves_the_sessions_settings_as_they_were(spark, read, own):
    key = "spark.sql.codegen.hugeMethodLimit"
    if own:
        spark.conf.set(key, own)
    read(PAIRS)
    with pytest.raises(InputError):
        read("learner_id,course_id\n")
    found = spark.conf.get(key, None)
    spark.conf.unset(key)
    assert found == own


def test_an_id_that_lost_digits_as_a_float_is_refused(spark, read):
    with pytest.raises(InputError, match=r"lost digits.*'learner_id' of the interactions DataFrame"):
        read(spark.sql("SELECT double(1234567890123456789) AS learner_id, 1 AS course_id"))


@pytest.mark.parametrize(
    "settings", [{"as_of": "03/04/2024"}, {"time_zone": "Paris"}, {"rerun_pattern": "a+"}, {"rerun_pattern": "("}]
)
def test_bad_settings_are_refused_before_any_reading(settings):
    with pytest.raises(ValidationError, match=next(iter(settings))):
        Input(**settings)


def test_the_settings_list_their_paths():
    assert Input(opt_outs="a", exclusions="b", lookup={"path": "c"}).paths() == ["c", "b", "a"]
