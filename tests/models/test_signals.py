"""The counted signals against their definitions, written out slowly."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given

from moocrec_spark.io.tables import Course
from moocrec_spark.models.blend.signals import sequence, together
from moocrec_spark.models.links import SOON, Links, follow_counts
from tests import strategies
from tests.strategies import IDS
from tests.support import make_context, make_log


def context_and_paths(histories):
    context = make_context(make_log(histories, [Course(id_) for id_ in IDS]))
    return context, [[IDS.index(event[0]) for event in events] for events in histories]


@given(strategies.histories(least=0))
def test_sequels_are_the_shrunk_shares_of_what_followed_the_last_two(histories):
    context, paths = context_and_paths(histories)
    found = sequence.after_the_last_two(context).score(context.log.sample, None).values.toarray()
    for path, row in zip(paths, found, strict=True):
        after = Counter(other[i + 2] for other in paths for i in range(len(other) - 2) if other[i : i + 2] == path[-2:])
        assert row == pytest.approx([after[course] / (after.total() + 2) for course in range(len(IDS))])


@given(strategies.histories(least=0))
def test_precedence_and_endings_equal_their_counts(histories):
    context, paths = context_and_paths(histories)
    steps = Counter((a, b) for path in paths for i, a in enumerate(path) for b in path[i + 1 : i + 1 + SOON])
    found, endings = sequence.in_order(context).strength.toarray(), sequence.endings(context).weights
    for first, second in np.ndindex(found.shape):
        forth, back = steps[first, second], steps[second, first]
        assert found[first, second] == pytest.approx((forth - back) / (forth + back + 2))
    for course, share in enumerate(endings):
        ends, reached = (sum(course in path[1:][cut:] for path in paths) for cut in (-1, 0))
        assert share == pytest.approx((ends + 1) / (reached + 5))


@given(strategies.histories(least=0))
def test_ease_is_the_positive_part_of_each_courses_ridge_regression(histories):
    context, _ = context_and_paths(histories)
    taken, found = context.log.sample.matrix().toarray(), together.together(context).strength.toarray()
    for course in range(len(IDS)):
        others = taken * (np.arange(len(IDS)) != course)
        weights = np.linalg.solve(
            others.T @ others + (100 + len(taken) / 200) * np.eye(len(IDS)), others.T @ taken[:, course]
        )
        assert found[:, course] == pytest.approx(weights.clip(min=0), abs=1e-6)


def test_skipped_courses_have_no_say():
    sample = make_log([list("abc"), list("a"), []]).sample
    says = Links(follow_counts(sample, [1]), decay=1, skip=1).weights(sample)
    assert says.toarray().tolist() == [[0.5, 0.5, 0], [0, 0, 0], [0, 0, 0]]
