"""Dates, titles, ratings, assigned and resting courses, and pins, on small logs whose lists can be worked out."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest

from moocrec_spark.config import Config
from moocrec_spark.core.arrays import from_columns
from moocrec_spark.core.top import best
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.io.tables import DAY, Course, Promotion, Run
from moocrec_spark.models.scores import Scores
from tests.support import lists_of, make_context, make_log

TODAY = 100


def ranked(courses, first=(), rules=None, top=10, promotions=(), scorer="popular", **people):
    """The rows of a learner who took `first`, where the courses are the less popular, the later they are listed."""
    others = [[(course.id, TODAY)] for place, course in enumerate(courses) for _ in range(len(courses) - place)]
    log = make_log(
        [list(first), *others], courses, **{name: [value] + [None] * len(others) for name, value in people.items()}
    )
    config = Config().changed({"rules": rules or {}, "top": top})
    return lists_of(make_context(replace(log, promotions=promotions), config), scorer, [0])[0]


def ids(rows):
    return "".join(row["course_id"] for row in rows)


def run(id_, opens=None, closes=None):
    return Run(id_, opens and opens * DAY, closes and closes * DAY)


def test_only_what_can_be_joined_today_is_offered_with_the_run_to_join():
    courses = [
        Course("a", runs=[run("a", closes=TODAY)]),
        Course("b", runs=[run("b", opens=TODAY + 1)]),
        Course("c", runs=[run("c-old", 1, 50), run("c-now", 60, 120), run("c-next", 130, 200)]),
        Course("d"),
    ]
    assert [(row["course_id"], row["run_id"]) for row in ranked(courses)] == [("c", "c-now"), ("d", "d")]


def test_a_dropped_course_is_not_offered_again_and_meets_no_prerequisite():
    courses = [Course("a"), Course("b", prerequisites=["a"]), Course("c")]
    assert ids(ranked(courses, [("a", 1, None, True, False)])) == "bc"
    assert ids(ranked(courses, [("a", 1, None, True, True)])) == "c"


@pytest.mark.parametrize(
    ("start", "end", "met_at", "expected"),
    [
        (1, math.inf, 2, "bc"),
        (1, math.inf, math.inf, "c"),
        (90, 110, math.inf, "c"),
        (60, 90, math.inf, "ac"),
        (101, math.inf, 101, "ac"),
    ],
    ids=["assigned and completed", "assigned", "resting", "rested", "assigned tomorrow"],
)
def test_assigned_and_resting_courses(start, end, met_at, expected):
    courses = [Course("a"), Course("b", prerequisites=["a"]), Course("c")]
    barred = [{"course_id": "a", "start": start * DAY, "end": end * DAY, "met_at": met_at * DAY}]
    assert ids(ranked(courses, barred=barred)) == expected


def test_a_title_is_one_course_unless_it_is_generic_or_of_another_subject():
    titles = ["Pivot tables", "PIVOT  tables", "Introduction", "Introduction", "Charts", "Charts"]
    courses = [
        Course(id_, title, traits={"subject": ["Word" if id_ == "f" else "Excel"]})
        for id_, title in zip("abcdef", titles, strict=True)
    ]
    assert ids(ranked(courses)) == "acdef"
    assert ids(ranked(courses, ["b", "c"])) == "def"
    assert ids(ranked(courses, rules={"distinct_titles": False})) == "abcdef"


def test_a_course_that_its_takers_dislike_does_not_head_a_list():
    log = make_log([[], *[[("hated", 0, -2.0)]] * 22, *[[("loved", 0, 2.0)]] * 18, *[[("plain", 0, 1.0)]] * 10])
    assert [row["course_id"] for row in lists_of(make_context(log), "popular", [0])[0]] == ["loved", "plain", "hated"]


@dataclass(frozen=True)
class ThreeCandidates:
    """Prefers the less popular courses, and like the blend scores only a few."""

    def score(self, learners, allowed):
        values = np.tile(np.arange(1, allowed.shape[1] + 1, dtype=np.float32), (len(allowed), 1))
        picks = best(values, allowed, np.arange(allowed.shape[1]), 3)
        return Scores(from_columns(picks, np.take_along_axis(values, picks, axis=1), allowed.shape[1]))


def test_a_tight_subject_limit_asks_the_model_again_rather_than_filling_up():
    courses = [Course(id_, traits={"subject": [str(place // 4)]}) for place, id_ in enumerate("abcdefghijkl")]
    assert ids(ranked(courses, rules={"per_subject": 1}, scorer=ThreeCandidates())) == "lhd"


def test_promotions_hold_their_rank_for_their_audience_and_dates_and_break_no_rule():
    courses = [Course(id_, active=id_ != "h") for id_ in "abcdefgh"]
    promotions = [
        Promotion(1, "g", job="sales", reason="For the sales team"),
        Promotion(1, "h"),
        Promotion(2, "f", ends=TODAY * DAY),
        Promotion(3, "e", company="acme", starts=TODAY * DAY),
        Promotion(3, "a"),
    ]
    rows = ranked(courses, top=5, promotions=promotions, job=["sales"], company="acme")
    assert ids(rows) == "gbaec"
    assert [row["reason"] for row in rows if row["course_id"] in "ga"] == ["For the sales team", "Featured"]
    assert ids(ranked(courses, ["a"], top=5, promotions=promotions)) == "bcdef"


@pytest.mark.parametrize(("opened", "reached"), [(TODAY - 3, True), (TODAY - 20, False)])
def test_a_newly_opened_course_takes_the_last_place_for_those_whom_it_suits(opened, reached):
    subjects = ["Pottery", *(f"Subject {i}" for i in range(9))]
    courses = [Course(f"{name} {i}", traits={"subject": [name]}) for name in subjects for i in range(2)]
    courses.append(Course("glazes", "Glazes", traits={"subject": ["Pottery"]}, runs=[run("glazes", opened)]))
    log = make_log([[(f"{name} {i}", TODAY)] for name in subjects for i in (0, 1, 1)], courses)
    found = [(rows[-1]["course_id"], rows[-1]["reason"]) for rows in lists_of(make_context(log), "popular")]
    assert [each == ("glazes", "New in Pottery") for each in found] == [reached] * 3 + [False] * 27


def test_tables_by_course_show_no_company_anothers_courses_and_respect_prerequisites():
    courses = [
        Course("public"),
        Course("ours"),
        Course("shared"),
        Course("theirs"),
        Course("sequel", prerequisites=["public"]),
    ]
    courses += [Course("final", prerequisites=["public", "sequel"]), Course("retired", active=False)]
    log = make_log([["public"]], courses, visibility={"us": ["ours", "shared"], "them": ["theirs", "shared"]})
    rules = Eligibility.build(log, Config().rules)

    def names(allowed):
        return [[course.id for course, kept in zip(courses, row, strict=True) if kept] for row in allowed]

    assert names(rules.beside(np.arange(3))) == [["sequel", "final"], ["shared"], []]
    assert names(rules.after(np.array([0, 4]))) == [["sequel"], ["final"]]
