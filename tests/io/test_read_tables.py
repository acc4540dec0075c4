import pytest
from chispa import assert_df_equality

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input import learners as learners_table
from moocrec_spark.io.input.reruns import Reruns
from moocrec_spark.io.tables import LEARNERS, Course, Run

LOG = "learner_id,course_id\na,1\nb,2\n"


def test_a_published_catalogue_needs_no_settings(read):
    courses = (
        "item_id,name,description,Level,Theme,duration,owner_id,url\r\n"
        '1,Share,"Two\r\nlines, ""quoted""",1,"[\'Share\', \'Collaborate\']",42.5,7,x/1\r\n'
        "2,Sync,,N/A,['Share'],NA,8,x/2\r\n"
        "3,Chat,,2,Collaborate,10,9,x/3\r\n"
    )
    tables = read(LOG + "b,4\n", courses)
    assert [(course.title, course.traits, course.attributes) for course in tables.courses] == [
        ("Share", {"level": ["1"], "theme": ["Collaborate", "Share"]}, {"duration": 42.5}),
        ("Sync", {"theme": ["Share"]}, {}),
        ("Chat", {"level": ["2"], "theme": ["Collaborate"]}, {"duration": 10}),
    ]
    assert tables.warnings[0].startswith("1 of the log's courses, such as '4', is not in")


@pytest.mark.parametrize("step", [1, -1], ids=["forwards", "backwards"])
def test_repeated_rows_merge_the_same_in_any_order(spark, read, step):
    courses = ["1,Old,no,Art\n", "1,New,yes,\n", "2,Two,,Law\n"][::step]
    learners = ["a,Sales|HR,,30,EU,f\n", "a,,Acme,30,EU,f\n", "c,N/A,,NA,NA,m\n"][::step]
    tables = read(
        LOG,
        "course_id,title,active,subject\n" + "".join(courses),
        "learner_id,job,company,age,region,gender\n" + "".join(learners),
        {"learner_categories": ["region"], "learner_numbers": ["age"]},
    )
    assert tables.courses == [
        Course("1", "New", traits={"subject": ["Art"]}),
        Course("2", "Two", traits={"subject": ["Law"]}),
    ]
    expected = [
        ("a", ["HR", "Sales"], "Acme", None, ["EU"], [30.0], None),
        ("c", None, None, None, ["NA"], [None], None),
    ]
    assert_df_equality(
        tables.learners, spark.createDataFrame(expected, LEARNERS), ignore_row_order=True, ignore_nullable=True
    )
    assert len(tables.warnings) == 2


def test_reruns_and_opt_outs_reach_every_table(read):
    tables = read(
        "learner_id,course_id\na,py@2023\nb,python@2024\nd,sql\nleft,sql\ngone,sql\n",
        "course_id,active,rerun_of,prerequisites\npy@2023,no,,\npython@2024,yes,py@2023,\nsql,yes,,python@2024\n",
        "learner_id,company,language,opted_out\na,Acme,en|fr,\nb,,,no\nleft,,,yes\ngone,,,\n",
        {
            "rerun_pattern": "(.+)@",
            "opt_outs": "learner_id\ngone\nstranger\n",
            "exclusions": "learner_id,course_id\na,sql\nd,python@2024\ngone,sql\nleft,sql\nstranger,sql\n",
            "visibility": "company,course_id\nAcme,python@2024\nAcme,sql\n",
        },
    )
    assert sorted(row[:2] for row in tables.events.collect()) == [("a", "py"), ("b", "py"), ("d", "sql")]
    assert tables.courses == [Course("py", runs=[Run("python@2024")]), Course("sql", prerequisites=["py"])]
    assert {row.learner_id: (row.language, row.excluded) for row in tables.learners.collect()} == {
        "a": (["en", "fr"], ["sql"]),
        "b": (None, None),
        "d": (None, ["py"]),
    }
    assert tables.visibility == {"Acme": ["py", "sql"]}
    assert [warning.endswith("matches no learner.") for warning in tables.warnings] == [True]


@pytest.mark.parametrize(
    ("rerun_of", "message"), [([("a", "b"), ("b", "a")], "circle"), ([("a", "b"), ("a", "c")], "both 'b' and 'c'")]
)
def test_reruns_must_lead_to_one_course(rerun_of, message):
    with pytest.raises(InputError, match=message):
        Reruns(None, rerun_of)


HOURS = "course_id,hours\n1,1\n2,2\n5,five\n"
TOLERANT = {"tolerated_share": 0.9}
REFUSED = {
    "other course ids": ("course_id\nc1\nc2\n", None, {}, "course ids barely match.*'c1'.*'1'"),
    "other learner ids": (None, "learner_id\nA\nB\n", {}, "learner ids barely match.*'A'.*'a'"),
    "other excluded ids": (None, None, {"exclusions": "learner_id,course_id\nA,1\n"}, "learner ids barely match"),
    "word among numbers": (HOURS, None, {}, "'hours' is numeric except in 1 of 3.*'five'"),
    "totals": ("course_id,title,hours\n1,One,2\nTotal,,2\n", None, {}, "row of totals"),
    "nothing active": ("course_id,active\n1,0\n", None, {}, "no active course"),
    "too many courses": (HOURS, None, {"max_courses": 2}, "more than 2 rows.*input.max_courses"),
    "unclear opt-out": (None, "learner_id,opted_out\na,no\nb,maybe\n", TOLERANT, "'maybe'.*a rule depends"),
    "broken rule table": (None, None, TOLERANT | {"opt_outs": "learner_id\na\nb,c\n"}, "a rule depends"),
}


@pytest.mark.parametrize(("courses", "learners", "settings", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(read, courses, learners, settings, message):
    with pytest.raises(InputError, match=message):
        read(LOG, courses, learners, settings)


def test_a_large_logs_ids_are_compared_in_a_part_of_it(read, monkeypatch):
    monkeypatch.setattr(learners_table, "_COMPARED_EVENTS", 2000)
    log = "learner_id,course_id\n" + "".join(f"{number},1\n" for number in range(5000))

    def fact(ids):
        tables = read(log, None, "learner_id\n" + "".join(f"{each}\n" for each in ids))
        return next(report.facts[0] for report in tables.reports if report.table == "learners")

    start, shared = fact(range(2000, 8000)).removesuffix(" of them in the log").split("about ")
    assert (start, int(shared.replace(",", ""))) == ("6,000 learners, ", pytest.approx(3000, rel=0.05))
    assert fact(range(4990, 5020)) == "30 learners, 10 of them in the log"
    with pytest.raises(InputError, match=r"learner ids barely match.*only 100 are in both"):
        fact(range(4900, 9900))
