"""Signals from what the takers of a learner's courses have been taking lately, for a horizon in days.

Each is a course-to-course count with a half-life. As in the trends, a day with many courses counts for less.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from moocrec_spark.core.arrays import Sparse, scaled_rows, strongest_first
from moocrec_spark.core.top import popularity_order
from moocrec_spark.dataset.counts import Count
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.pairs import Pairs
from moocrec_spark.models.blend.signals.trends import trend_shares, visit_shares, visits
from moocrec_spark.models.contract import LEVEL, Context, Signal
from moocrec_spark.models.links import LINKS_PER_COURSE, NEARBY, SHARE_PRIOR, Links
from moocrec_spark.models.popularity import Popularity
from moocrec_spark.models.scores import Cause

CROWD_COURSES, CROWD_HALF_LIFE = 50, 3
"""The "crowd" is the courses with the most visits, with this half-life in days."""


def _follows(learners: Histories) -> Pairs:
    return replace(Pairs.apart(learners, 1, NEARBY), weight=visit_shares(learners), nearer_counts_more=True)


def _nearby(learners: Histories, both_ways: bool = False) -> Pairs:
    """A course's pairs count less, the more of them it has."""
    weight = visit_shares(learners) / np.sqrt(learners.position.clip(1, NEARBY))
    return replace(Pairs.apart(learners, 1, NEARBY, both_ways), weight=weight)


FOLLOWS = Count("follows", _follows)
SAME_VISIT = Count("same visit", lambda learners: _follows(learners).since(learners.visit_start))
TAKEN_WITH = Count("taken with", partial(_nearby, both_ways=True))
LATER_VISIT = Count("later visit", lambda learners: _nearby(learners).before(learners.visit_start))


def _shares(context: Context, count: Count, courses: np.ndarray | None = None) -> Sparse:
    """Each row's heaviest cells over its total. A short half-life leaves little weight, so it is shrunk less."""
    _, matrix, totals = context.log.counted.heaviest(count, LINKS_PER_COURSE, courses)
    return scaled_rows(matrix, 1 / (totals + (0.5 if count.half_life <= 30 else 1.0)))


def shares(count: Count, half_life: float, decay: float) -> Signal:
    """The course's share of the rows of the learner's courses, each weighted by `decay` for every step back."""
    count = replace(count, half_life=half_life)

    def bind(context: Context) -> Links:
        return Links(strongest_first(_shares(context, count)), decay, Cause.HISTORY)

    return Signal(bind, floor=1e-3, horizon="days", counts=[count], family="history")


def cosine(count: Count, sizes: Count) -> Signal:
    """The pairs' count over the geometric mean of the two courses' `sizes`."""

    def bind(context: Context) -> Links:
        scale = (context.log.counted[sizes].vector + SHARE_PRIOR) ** -0.5
        matrix = context.log.counted.heaviest(count, LINKS_PER_COURSE, scale=scale).matrix
        return Links(strongest_first(scaled_rows(matrix, scale)), 0.9, Cause.HISTORY)

    return Signal(bind, floor=1e-3, horizon="days", counts=[count, sizes], family="history")


def crowd(count: Count, half_life: float) -> Signal:
    """Where this week's leading courses lead. It smooths the trends, and is the same for every learner."""
    count = replace(count, half_life=half_life)

    def bind(context: Context) -> Popularity:
        weights = trend_shares(context, CROWD_HALF_LIFE)
        weights[popularity_order(weights)[CROWD_COURSES:]] = 0
        return Popularity(weights @ _shares(context, count, weights > 0), Cause.TRENDING)

    return Signal(
        bind, floor=1e-4, horizon="days", counts=[count, visits(CROWD_HALF_LIFE)], views=(LEVEL,), family="trends"
    )
