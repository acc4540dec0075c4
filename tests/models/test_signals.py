"""The counted signals against their definitions, written out slowly."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given

from moocrec_spark.io.tables import Course
from moocrec_spark.models.links import SOON, Links
from moocrec_spark.models.registry import SIGNALS
from tests import strategies
from tests.strategies import IDS
from tests.support import make_context, make_log


def context_and_paths(histories):
    context = make_context(make_log(histories, [Course(id_) for id_ in IDS]), parts=SIGNALS.values())
    return context, [[IDS.index(event[0]) for event in events] for events in histories]


@given(strategies.histories(least=0))
def test_sequels_are_the_shrunk_shares_of_what_followed_the_last_two(histories):
    context, paths = context_and_paths(histories)
    found = SIGNALS["after the last two"].bind(context).score(context.log.sample, None).values.toarray()
    for path, row in zip(paths, found, strict=True):
        after = Counter(other[i + 2] for other in paths for i in range(len(other) - 2) if other[i : i + 2] == path[-2:])
        assert row == pytest.approx([after[course] / (after.total() + 2) for course in range(len(IDS))])


@given(strategies.histories(least=0))
def test_precedence_and_endings_equal_their_counts(histories):
    context, paths = context_and_paths(histories)
    steps = Counter((a, b) for path in paths for i, a in enumerate(path) for b in path[i + 1 : i + 1 + SOON])
    found, endings = SIGNALS["in order"].bind(context).strength.toarray(), SIGNALS["endings"].bind(context).weights
    for first, second in np.ndindex(found.shape):
        forth, back = steps[first, second], steps[second, first]
        assert found[first, second] == pytest.approx((forth - back) / (forth + back + 2))
    for course, share in enumerate(endings):
        ends, reached = (sum(course in path[1:][cut:] for path in paths) for cut in (-1, 0))
        assert share == pytest.approx((ends + 1) / (reached + 5))


@given(strategies.histories(least=0))
def test_ease_is_the_positive_part_of_each_courses_ridge_regression(histories):
    context, _ = context_and_paths(histories)
    taken, found = context.log.sample.matrix().toarray(), SIGNALS["together"].bind(context).strength.toarray()
    for course in range(len(IDS)):
        others = taken * (np.arange(len(IDS)) != course)
        weights = np.linalg.solve(
            others.T @ others + (100 + taken.any(axis=1).sum() / 200) * np.eye(len(IDS)), others.T @ taken[:, course]
        )
        assert found[:, course] == pytest.approx(weights.clip(min=0), abs=1e-6)


def test_skipped_courses_have_no_say():
    sample = make_log([list("abc"), list("a"), []]).sample
    says = Links(None, decay=1, skip=1).weights(sample)
    assert says.toarray().tolist() == [[0.5, 0.5, 0], [0, 0, 0], [0, 0, 0]]


def scores_of(name, histories):
    context, _ = context_and_paths(histories)
    every = np.tile(np.arange(len(IDS)), (len(histories), 1))
    return SIGNALS[name].bind(context).score(context.log.sample, every >= 0).at(every)


def weight(events, event, histories, half_life):
    """An event's share of its learner's day, decayed to the log's newest time."""
    newest = max(other[1] for own in histories for other in own)
    return 0.5 ** ((newest - event[1]) / half_life) / sum(other[1] == event[1] for other in events)


@given(strategies.histories(least=0))
def test_a_trend_is_the_share_of_recent_visits_by_everyone_or_by_the_learners_kind(histories):
    def shares(half_life, kind=None):
        visits = Counter()
        for events in histories:
            for event in events:
                visits[event[0]] += weight(events, event, histories, half_life) * (
                    kind in (None, event[1] > events[0][1])
                )
        return [visits[id_] / (visits.total() + 1) for id_ in IDS]

    assert scores_of("trend 30", histories)[0] == pytest.approx(shares(30), abs=1e-6)
    for events, found in zip(histories, scores_of("their kind 90", histories), strict=True):
        assert found == pytest.approx(shares(90, bool(events)), abs=1e-6)


@given(strategies.histories(least=0))
def test_follows_is_the_weighted_mean_of_what_followed_the_learners_courses(histories):
    rows = {id_: Counter() for id_ in IDS}
    for events in histories:
        for later, event in enumerate(events):
            for earlier in range(later):
                rows[events[earlier][0]][event[0]] += weight(events, event, histories, 120) / (later - earlier)
    for events, found in zip(histories, scores_of("follows 120", histories), strict=True):
        says = {event[0]: 0.6**back for back, event in enumerate(reversed(events))}
        expected = [
            sum(say / sum(says.values()) * rows[own][id_] / (rows[own].total() + 1) for own, say in says.items())
            for id_ in IDS
        ]
        assert found == pytest.approx(expected, abs=1e-6)


@given(strategies.histories(least=0))
def test_taken_alone_is_the_mean_share_of_a_visit(histories):
    newest = max(event[1] for events in histories for event in events)
    for id_, found in zip(IDS, scores_of("taken alone 60", histories)[0], strict=True):
        own = [(events, event) for events in histories for event in events if event[0] == id_]
        shares = sum(weight(events, event, histories, 60) for events, event in own)
        enrolments = sum(0.5 ** ((newest - event[1]) / 60) for _, event in own)
        assert found == pytest.approx((shares + 0.5) / (enrolments + 1), abs=1e-6)
