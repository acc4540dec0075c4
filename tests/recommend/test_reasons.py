import numpy as np
import pytest

from moocrec_spark.config.policy import Reasons, Wording
from moocrec_spark.io.tables import Course
from moocrec_spark.models.links import Links, follow_counts
from moocrec_spark.models.scores import Cause, Causes
from moocrec_spark.recommend.reasons import Explainer
from tests.support import make_log

COURSES = [
    Course("basics", "Python {Basics}", traits={"subject": ["Data"]}),
    Course("pandas"),
    Course("pitching"),
    Course("rare"),
    Course("fresh", traits={"subject": ["Data"]}),
]
NUMBER = {course.id: number for number, course in enumerate(COURSES)} | {None: -1}
LOG = make_log(
    [["basics", "pandas"]] * 5 + [["pitching"]] * 5 + [["basics", "rare"]] * 4,
    COURSES,
    job=[["sales"]] + [None] * 4 + [["sales"]] * 5 + [None] * 4,
)


def explain(cause, cited, course, settings=None):
    causes = Causes(np.array([cause]), np.array([NUMBER[cited]]))
    explainer = Explainer.build(LOG, settings or Reasons())
    _, text, because = explainer.explain(LOG.sample, np.array([0]), np.array([NUMBER[course]]), causes)
    return text[0].as_py(), because[0] >= 0


@pytest.mark.parametrize(
    ("cause", "cited", "course", "text", "cites"),
    [
        (Cause.HISTORY, "basics", "pandas", "Often taken after Python {Basics}", True),
        (Cause.HISTORY, "pandas", "pitching", "Because you took pandas", True),
        (Cause.HISTORY, "basics", "rare", "More to explore", False),
        (Cause.HISTORY, "rare", "pandas", "More to explore", False),
        (Cause.PEERS, "pandas", "basics", "Taken by learners who took pandas", True),
        (Cause.FEW_PEERS, "pandas", "basics", "Taken by learners who took pandas", True),
        (Cause.FEW_PEERS, "pandas", "pitching", "More to explore", False),
        (Cause.SIMILAR, "basics", "fresh", "New in Data", True),
        (Cause.SIMILAR, "basics", "rare", "Similar to Python {Basics}", True),
        (Cause.JOB, None, "pitching", "Popular with learners in sales", False),
        (Cause.JOB, None, "pandas", "More to explore", False),
        (Cause.NEWCOMERS, None, "pitching", "Popular with new learners", False),
        (Cause.POPULAR, None, "pandas", "Popular on the platform", False),
        (Cause.FILL, None, "pandas", "Popular on the platform", False),
        (Cause.FILL, None, "rare", "More to explore", False),
    ],
)
def test_a_reason_is_given_only_where_enough_learners_bear_it_out(cause, cited, course, text, cites):
    assert explain(cause, cited, course) == (text, cites)


@pytest.mark.parametrize("cause", [Cause.POPULAR, Cause.NEWCOMERS])
def test_a_small_course_is_not_called_popular(cause):
    log = make_log([["a"]] * 6 + [["b"]] * 20 + [["c"]] * 30)
    causes = Causes(np.full(2, cause), np.full(2, -1))
    _, texts, _ = Explainer.build(log, Reasons()).explain(log.sample, np.zeros(2, int), np.array([0, 2]), causes)
    assert [text.startswith("Popular") for text in texts.to_pylist()] == [False, True]


def test_the_wording_can_be_translated():
    french = Reasons(wording=Wording(after="Souvent suivi après « {course} »"))
    assert explain(Cause.HISTORY, "basics", "pandas", french)[0] == "Souvent suivi après « Python {Basics} »"


def test_a_link_cites_the_course_that_adds_most():
    log = make_log([["a", "b"], *[["a", "c"]] * 5, ["b", "c"]])
    counts = follow_counts(log.sample, [1])
    scores = Links(counts, 0.5, Cause.HISTORY, counts).score(log.sample, None)
    assert scores.values[0, 2] == pytest.approx((0.5 * 5 + 1) / 1.5)
    assert scores.causes(np.tile([2, 0], (7, 1))).course[0].tolist() == [0, -1]
