import numpy as np
import pytest
from hypothesis import assume, given

from moocrec_spark.config import Config, load_config
from moocrec_spark.io.tables import Course
from moocrec_spark.models.cluster_cf.ratings import Baseline
from moocrec_spark.models.cluster_cf.scorer import ClusterCF
from moocrec_spark.models.scores import Cause
from tests import literal, strategies
from tests.support import make_log, make_profiles

PAPER = load_config("paper")


def build(log, config, centres=None):
    return ClusterCF.build(log, make_profiles(log, centres), config)


def similarities(model, log):
    """Learners by the pool."""
    (neighbours,), (values,) = model.neighbours(log.sample, [model.settings.weights])
    return model.as_matrix(neighbours, values).toarray()


def score(model, log):
    return model.score(log.sample, np.ones((len(log.sample), len(log.catalogue)), bool))


@given(strategies.histories(), strategies.courses())
def test_eq5_to_9_equal_the_literal_ones(histories, courses):
    log, by_id = make_log(histories, courses), {course.id: course for course in courses}
    scale = log.summary.ratings
    assume(scale.low < scale.high)
    weights = [literal.eq2(history, max(e[1] for events in histories for e in events)) for history in histories]
    expected = np.array([[literal.eq8(a, b, weights, by_id) * (a is not b) for b in weights] for a in weights])
    model = build(log, PAPER)
    found = similarities(model, log)
    assert found == pytest.approx(expected.clip(min=0), abs=1e-4)

    ratings = [{course: rating for course, _, rating, _ in history} for history in histories]
    predicted = score(model, log).ratings(np.tile(np.arange(len(courses)), (len(histories), 1)))
    for row, own in enumerate(ratings):
        neighbours = [(value, theirs) for value, theirs in zip(found[row], ratings, strict=True) if value > 0]
        wanted = np.clip([literal.eq9(own, neighbours, id_) for id_ in by_id], scale.low, scale.high)
        assert predicted[row] == pytest.approx(wanted, abs=1e-4, nan_ok=True)


def test_eq5_to_9_worked():
    courses = [
        Course(id_, traits={"subject": [s]}, attributes={"hours": h})
        for id_, s, h in zip("abc", "xyx", (1, 2, 2), strict=True)
    ]
    rated = [{"a": 5.0, "b": 1.0}, {"a": 4.0, "b": 2.0, "c": 3.0}, {"a": 3.0, "b": 6.0}]
    log = make_log([[(course, 0, rating) for course, rating in own.items()] for own in rated], courses)
    model = build(log, PAPER)
    # Course means are 4 and 3, so Eq 5 is cos((1, -2), (0, -1)).
    # Eq 6 is cos((1, 1), (1, 2)), and Eq 7 cos((5, 1), (7, 2)).
    assert similarities(model, log)[0] == pytest.approx([0, 0.8 * 0.89443 + 0.1 * 0.94868 + 0.1 * 0.99673, 0], abs=1e-4)
    # Eq 9: the learner's mean of 3, plus the only neighbour's 3 - 3.
    assert score(model, log).ratings(np.full((3, 1), 2))[0, 0] == pytest.approx(3)


@given(strategies.histories(rated=False))
def test_default_votes_equal_the_literal_ones(histories):
    log = make_log(histories)
    today, values = max(e[1] for events in histories for e in events), score(build(log, Config()), log).values
    for row, history in enumerate(histories):
        weights = literal.eq2(history, today)
        own = {course: weights[course] * back**-0.7 for back, (course, *_) in enumerate(reversed(history), start=1)}
        others = [{event[0]: 1 for event in other} for other in histories]
        for number, course in enumerate(log.catalogue.courses):
            if course.id not in own:
                votes = sum(
                    literal.cosine(own, other, shared_only=False) ** 2 for other in others if course.id in other
                )
                assert values[row, number] == pytest.approx(votes, abs=1e-4)


def test_only_the_nearest_who_offer_something_new_vote():
    log = make_log([["a", "b"], ["a", "b"], ["a", "b", "c"], ["a", "d", "e"]])
    values = score(build(log, Config().changed({"neighbours": {"count": 1}})), log).values.toarray()
    assert (values[0, 2:] > 0).tolist() == [True, False, False]


@pytest.mark.parametrize(("searched", "reaches"), [(1, False), (2, True)])
def test_the_search_stays_within_its_clusters(searched, reaches):
    courses = [Course(id_, traits={"subject": ["art" if id_ < "x" else "law"]}) for id_ in "abxy"]
    log = make_log([["a", "b"], ["a", "x", "y"]], courses)
    model = build(log, Config().changed({"neighbours": {"clusters_searched": searched}}), centres=np.eye(2))
    assert (score(model, log).values[0, 2] > 0) == reaches


def test_a_course_contributes_no_more_than_its_cap():
    log = make_log([["a"], *(["a", f"b{i}"] for i in range(30))])
    assert np.count_nonzero(similarities(build(log, Config().changed({"neighbours": {"per_course": 7}})), log)[0]) == 7


def test_the_cause_is_the_course_that_most_neighbours_share():
    log = make_log([["a", "b"], *[["a", "c"]] * 5, *[["b", "d"]] * 4])
    causes = score(build(log, Config()), log).causes(np.tile(np.array([2, 3], np.int32), (10, 1)))
    assert (causes.kind[0].tolist(), causes.course[0].tolist()) == ([Cause.PEERS, Cause.PEERS], [0, 1])


def test_the_bias_baseline_worked():
    log = make_log([[("a", 0, 5.0)], [("a", 0, 5.0), ("b", 0, 2.0)]])
    # The mean is 4, so the courses' biases are 2/12 and -2/11, and the first learner's is (1 - 2/12)/4.
    predicted = Baseline.bias(log.summary.ratings, log.counts).predict(
        log.sample, np.array([[0], [1]]), np.array([[1], [1]])
    )
    assert predicted[0, 0] == pytest.approx(4 + (1 - 2 / 12) / 4 - 2 / 11)
