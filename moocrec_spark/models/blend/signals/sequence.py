"""Signals from the order in which learners take courses, for the horizon `next`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from moocrec_spark.core.arrays import Sparse, strongest, with_values
from moocrec_spark.dataset.counts import Cells, Count
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.pairs import Pairs
from moocrec_spark.dataset.timeline import enrolment_cells
from moocrec_spark.models.contract import Context, Signal
from moocrec_spark.models.links import LINKS_PER_COURSE, SHARE_PRIOR, SOON, Links, row_shares
from moocrec_spark.models.popularity import Popularity
from moocrec_spark.models.scores import Cause, Scores


def _sequel_cells(learners: Histories) -> Cells:
    third = np.flatnonzero(learners.position >= 2)
    return Cells(_pair_keys(learners, third - 1), learners.course[third], 1.0, learners.time[third])


def _arrival_cells(ending: bool, learners: Histories) -> Cells:
    """Enrolments that follow another; with `ending`, only those that are the learner's latest."""
    return enrolment_cells(learners)._replace(
        weight=(learners.position > 0) & ((learners.steps_back == 0) | (not ending))
    )


STEPS = [Count(f"step {step}", partial(Pairs.apart, nearest=step, farthest=step)) for step in range(1, SOON + 1)]
"""How many learners took the second course 1, 2, ... steps after the first."""
FADING = (1, 0.6, 0.4, 0.3, 0.2)
"""What each of those steps counts for."""
SEQUELS = Count("sequels", _sequel_cells, "key")
ARRIVALS, ENDINGS = (
    Count("arrivals", partial(_arrival_cells, False), "one"),
    Count("endings", partial(_arrival_cells, True), "one"),
)


def _following(context: Context, weights: Sequence[float]) -> Sparse:
    """(courses, courses): the weighted sum of the first `STEPS`."""
    return reduce(
        add,
        (np.float32(weight) * context.log.counted[step].matrix for weight, step in zip(weights, STEPS, strict=False)),
    )


def _shares(counts: Sparse, decay: float) -> Links:
    return Links(row_shares(counts, counts.sum(axis=1)), decay, Cause.HISTORY)


def _next_course(context: Context) -> Links:
    return _shares(_following(context, [1]), decay=0)


def _soon_after(context: Context) -> Links:
    return _shares(_following(context, FADING), decay=0.6)


def _before(context: Context) -> Links:
    return _shares(Sparse(_following(context, FADING).T), decay=0.6)


def _in_order(context: Context) -> Links:
    following = _following(context, [1] * SOON)
    both = strongest(Sparse(following + following.T), LINKS_PER_COURSE)
    return Links(
        Sparse((following - following.T).multiply(with_values(both, 1 / (both.data + SHARE_PRIOR)))), decay=0.8
    )


def _endings(context: Context) -> Popularity:
    ends, arrivals = (context.log.counted[count].vector.astype(float) for count in (ENDINGS, ARRIVALS))
    return Popularity((ends + 1) / (arrivals + 5), Cause.NONE)  # a prior of one in five


def _after_the_last_two(context: Context) -> Sequels:
    pairs, counts, totals = context.log.counted[SEQUELS]
    shares = row_shares(counts, totals)
    shares.resize((len(pairs) + 1, shares.shape[1]))
    return Sequels(np.append(pairs, shares.shape[1] ** 2), shares)


_signal = partial(Signal, horizon="next", family="history")
NEXT_COURSE = _signal(_next_course, "how often it came straight after their last course", floor=0.003, counts=STEPS[:1])
AFTER_THE_LAST_TWO = _signal(
    _after_the_last_two, "the same, after their last two in that order", floor=0.01, counts=[SEQUELS]
)
PASSED_OVER = _signal(
    lambda context: replace(_next_course(context), decay=1, skip=1),
    "how often it came straight after their earlier courses, where they took something else",
    floor=0.001,
    counts=STEPS[:1],
)
SOON_AFTER = _signal(_soon_after, "how often it came soon after their recent courses", floor=0.002, counts=STEPS)
BEFORE = _signal(_before, "how often it came soon before their recent courses", floor=0.001, counts=STEPS)
IN_ORDER = _signal(
    _in_order, "from -1 to 1: how much more often after them than before", floor=None, family=None, counts=STEPS
)
ENDS_HISTORIES = _signal(
    _endings,
    "how often those who came to it have taken nothing since",
    floor=0.001,
    family=None,
    counts=[ARRIVALS, ENDINGS],
)


@dataclass(frozen=True)
class Sequels:
    """Scores a learner by the row of their last two courses."""

    pairs: np.ndarray
    """Sorted keys `first * courses + second` of the course pairs seen, with a final sentinel for unseen pairs."""
    shares: Sparse
    """(pairs, courses)."""

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        keys, has_pair = np.full(len(learners), -1), learners.lengths >= 2
        keys[has_pair] = _pair_keys(learners, learners.starts[1:][has_pair] - 1)
        rows = np.searchsorted(self.pairs, keys)
        return Scores(self.shares[np.where(self.pairs[rows] == keys, rows, -1)])


def _pair_keys(learners: Histories, events: np.ndarray) -> np.ndarray:
    return learners.course[events - 1].astype(np.int64) * learners.catalogue_size + learners.course[events]
