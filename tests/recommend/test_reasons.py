"""A reason is given only where the log bears it out."""

from collections import Counter

import numpy as np
import pytest

from moocrec_spark.config import Config
from moocrec_spark.io.tables import Course
from moocrec_spark.models.blend.signals.sequence import STEPS
from moocrec_spark.models.links import Links
from moocrec_spark.models.registry import SIGNALS
from moocrec_spark.models.scores import Cause, Causes
from moocrec_spark.recommend.reasons import Explainer
from tests.support import lists_of, make_context, make_log, make_profiles

COURSES = [
    Course("basics", "Python {Basics}", traits={"subject": ["Data"]}),
    Course("pandas", "Pandas in Python", traits={"subject": ["Data"]}),
    Course("git", "Git"),
    Course("pitching", "Pitching"),
    Course("rare"),
    Course("fresh", traits={"subject": ["Data"]}),
    *(Course(f"other{i}") for i in range(20)),
]
NUMBER = {course.id: number for number, course in enumerate(COURSES)} | {None: -1}
HISTORIES = [
    ["basics"],
    *[["basics", "pandas"]] * 30,
    *[["git", "basics"]] * 12,
    *[["basics", "rare"]] * 4,
    *[["pitching"]] * 40,
    *([f"other{i}", f"other{(i + 1) % 20}"] for i in range(20) for _ in range(10)),
]
LOG = make_log(HISTORIES, COURSES, job=[["sales"] if own in (["basics"], ["pitching"]) else None for own in HISTORIES])


def explain(cause, cited, course, config=None, log=LOG):
    causes, explainer = Causes(np.array([cause]), np.array([NUMBER[cited]])), Explainer.build(make_context(log, config))
    _, text, because = explainer.explain(
        log.sample, np.array([0]), np.array([NUMBER[course]]), causes, np.array([-1]), []
    )
    return text[0].as_py(), because[0] >= 0


@pytest.mark.parametrize(
    ("cause", "cited", "course", "text", "cites"),
    [
        (Cause.HISTORY, "basics", "pandas", "Often taken after Python {Basics}", True),
        (Cause.HISTORY, "basics", "git", "Because you took Python {Basics}", True),
        (Cause.PEERS, "basics", "git", "Taken by learners who took Python {Basics}", True),
        (Cause.HISTORY, "basics", "rare", "More to explore", False),  # four learners in common
        (Cause.HISTORY, "basics", "other3", "More to explore", False),
        (Cause.SIMILAR, "basics", "fresh", "New in Data", True),
        (Cause.SIMILAR, "basics", "pandas", "Similar to Python {Basics}", True),
        (Cause.SIMILAR, "basics", "rare", "More to explore", False),
        (Cause.JOB, None, "pitching", "Popular with learners in sales", False),
        (Cause.JOB, None, "rare", "More to explore", False),
        (Cause.POPULAR, None, "pandas", "Popular on the platform", False),
        (Cause.TRENDING, None, "pandas", "Trending now", False),
        (Cause.TRENDING, None, "git", "Taken by learners who took Python {Basics}", True),  # another that is true
        (Cause.FILL, None, "pitching", "Popular on the platform", False),
        (Cause.FILL, None, "other3", "More to explore", False),
    ],
)
def test_the_models_cause_is_worded_only_where_it_is_true(cause, cited, course, text, cites):
    assert explain(cause, cited, course) == (text, cites)


def test_the_wording_can_be_translated():
    french = Config().changed({"reasons": {"wording": {"after": "Souvent suivi après « {course} »"}}})
    assert explain(Cause.HISTORY, "basics", "pandas", french)[0] == "Souvent suivi après « Python {Basics} »"


def test_nothing_is_taken_after_anything_in_a_log_without_order():
    log = make_log([[(course, 0) for course in own] for own in HISTORIES], COURSES, clock="none")
    assert explain(Cause.HISTORY, "basics", "pandas", log=log) == ("Because you took Python {Basics}", True)


@pytest.mark.parametrize("event", [("basics", 0, 1.0), ("basics", 0, 5.0, False, True)], ids=["rated low", "dropped"])
def test_a_course_that_the_learner_rejected_is_never_a_reason(event):
    log = make_log([[event], [("basics", 0, 5.0)], [("git", 0, 1.0)], *HISTORIES], COURSES)
    rejected, loved = lists_of(make_context(log, profiles=make_profiles(log)), "cluster-cf", [0, 1])
    assert not any(row["because_of"] for row in rejected) and loved[0]["because_of"] == "basics"
    assert "basics" not in [row["course_id"] for row in rejected]


def test_random_histories_give_next_to_no_claims():
    random = np.random.default_rng(0)
    chances = 1 / np.arange(5, 45)
    log = make_log(
        [[f"c{c}" for c in random.choice(40, 5, replace=False, p=chances / chances.sum())] for _ in range(3000)]
    )
    rows = [
        row for own in lists_of(make_context(log, profiles=make_profiles(log)), "cluster-cf", range(200)) for row in own
    ]
    assert len(rows) == 2000 and sum(bool(row["because_of"]) for row in rows) <= 10


@pytest.mark.parametrize(
    ("first", "second", "subjects", "similar"),
    [
        ("Introduction to Pottery", "Introduction to Python", (None, None), False),
        ("Introduction to Pottery", "Introduction to Python", ("Skills", "Skills"), False),
        ("Excel 101", "Poetry 101", (None, None), False),
        ("Introduction to Python", "Advanced Python", (None, None), True),
        ("Python for Finance", "Testing Python Code", ("Code", "Code"), True),
        ("The Python Snake", "Python", ("Zoology", "Code"), False),
    ],
)
def test_similar_courses_share_a_topic(first, second, subjects, similar):
    courses = [
        Course(title, title, traits={"subject": [s]} if s else {})
        for title, s in zip((first, second), subjects, strict=True)
    ]
    claims = Explainer.build(make_context(make_log([[first], [second]], courses))).claims
    assert claims.similar(np.array([0]), np.array([1])).tolist() == [similar]


def test_a_list_varies_its_reasons_where_others_are_true():
    wanted = [f"next{i}" for i in range(8)]
    others = [[f"x{i}", f"x{i + 1}"] for i in range(60) for _ in range(30)]
    log = make_log([["a", "b"], *([first, course] for first in "ab" for course in wanted for _ in range(12)), *others])
    context = make_context(log, Config(top=8), [SIGNALS["next"]])
    (rows,) = lists_of(context, SIGNALS["next"].bind(context), [0])
    assert Counter(row["because_of"] for row in rows) == {"b": 4, "a": 4}


def test_a_link_cites_the_course_that_adds_most():
    log = make_log([["a", "b"], *[["a", "c"]] * 5, ["b", "c"]])
    counts = make_context(log, parts=[SIGNALS["in order"]]).log.counted[STEPS[0]].matrix
    scores = Links(counts, 0.5, Cause.HISTORY).score(log.sample, None)
    assert scores.values[0, 2] == pytest.approx((0.5 * 5 + 1) / 1.5)
    assert scores.causes(np.tile([2, 0], (7, 1))).course[0].tolist() == [0, -1]
