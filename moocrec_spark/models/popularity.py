"""Scores that are the same for every learner: what is popular, and what is trending."""

from dataclasses import dataclass, field, replace

import numpy as np

from moocrec_spark.core.arrays import Sparse, ratio
from moocrec_spark.core.metrics import ranking_measures
from moocrec_spark.core.top import best, popularity_order
from moocrec_spark.dataset.counts import Cells, Count
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.dataset.timeline import LEARNERS, enrolment_cells
from moocrec_spark.models.check import K
from moocrec_spark.models.contract import Context, Fit, Recommender, Signal, Training
from moocrec_spark.models.scores import Cause, Scores

HALF_LIVES = (30.0, 120.0, 14.0, 7.0, 3.0, 1.0)
"""The days that `trending` chooses from. Among equals, or with nothing to choose by, it takes the first."""
CHOOSING_LEARNERS = 50_000


@dataclass(frozen=True)
class Popularity:
    """Gives every learner the same scores, `weights`, of shape (courses,)."""

    weights: np.ndarray
    cause: Cause = Cause.POPULAR
    _ranked: list[np.ndarray] = field(default_factory=list, init=False, compare=False)

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return _SharedScores(self, allowed.shape)

    def ranked(self, order: np.ndarray) -> np.ndarray:
        """The courses by weight, with ties in this `order`. It is kept for the next block of learners."""
        if not self._ranked or self._ranked[0] is not order:
            weights = self.weights[order].astype(np.float32).clip(min=0)
            self._ranked[:] = order, order[np.argsort(-weights, kind="stable")]
        return self._ranked[1]


class _SharedScores(Scores):
    row: np.ndarray

    def __init__(self, popularity: Popularity, shape: tuple[int, ...]) -> None:
        self.popularity, self.row = popularity, popularity.weights.astype(np.float32)
        super().__init__(np.broadcast_to(self.row, shape), popularity.cause)

    def at(self, picks: np.ndarray) -> np.ndarray:
        return self.row.take(picks)

    def best(self, allowed: np.ndarray, order: np.ndarray, count: int, but: np.ndarray | None = None) -> np.ndarray:
        """Sorting the courses once saves going through every learner's row."""
        return best(Sparse(allowed.shape, dtype=np.float32), allowed, self.popularity.ranked(order), count, but)


@dataclass(frozen=True)
class TrendingModel:
    half_life: float
    """In days."""


def popular(context: Context) -> Popularity:
    """Each course's number of learners."""
    return Popularity(context.log.counts.learners)


def _latest_course_cells(learners: Histories) -> Cells:
    return enrolment_cells(learners)._replace(weight=0.5**learners.steps_back)


def recent_count(context: Context, half_life: float) -> Count:
    """Enrolments with this half-life in days. Without timestamps, a weight halves with each step back instead."""
    if context.log.summary.clock == "timestamp":
        return replace(LEARNERS, half_life=half_life)
    return Count("latest courses", _latest_course_cells, "one")


def shares_of(log: Log, count: Count) -> Popularity:
    """Each course's share of a count that has one row."""
    weights = log.counted[count].vector
    return Popularity(ratio(weights, weights.sum()), Cause.TRENDING)


def _choose_half_life(training: Training) -> Fit:
    """The half-life whose lists do best on the held-out data that comes before the check's, or else on all of it."""
    if training.log.summary.clock != "timestamp":
        return Fit(TrendingModel(HALF_LIVES[0]))
    counts, rows = _counts(training), []
    for case in training.rehearse(training.holdout, counts).on_sample(CHOOSING_LEARNERS):
        log, learners = case.log, case.learners
        allowed, order = log.available & (learners.matrix().toarray() == 0), popularity_order(log.counts.learners)
        picks = [shares_of(log, each).score(learners, allowed).best(allowed, order, K) for each in counts]
        ndcg = [ranking_measures(case.truth.hits(each), case.truth.wanted, K)["ndcg"] for each in picks]
        rows.append(np.array([np.full(len(learners), case.group), case.when, *ndcg]))
    if not rows:
        return Fit(TrendingModel(HALF_LIVES[0]))
    found = np.hstack(rows)
    earlier = training.holdout.folds(found[0].astype(int), found[1])[0][0]
    return Fit(TrendingModel(HALF_LIVES[found[2:, earlier if len(earlier) else slice(None)].mean(axis=1).argmax()]))


def _counts(context: Context) -> list[Count]:
    """All the half-lives until one is chosen. A model that has chosen none scores with the first."""
    chosen = context.learned.get("trending")
    half_lives = [chosen.half_life] if chosen else [*HALF_LIVES]
    return [recent_count(context, half_life) for half_life in half_lives]


def _blend_counts(context: Context) -> list[Count]:
    return [recent_count(context, context.config.blend.trend_days)]


RECENT_SHARE = Signal(
    lambda context: shares_of(context.log, *_blend_counts(context)),
    "its share of enrolments, with the half-life `blend.trend_days`",
    floor=lambda log: 0.1 / len(log.catalogue),
    horizon="next",
    counts=_blend_counts,
    family="trends",
)
TRENDING = Recommender(
    lambda context: shares_of(context.log, _counts(context)[0]),
    "the most taken lately",
    fit=_choose_half_life,
    learned_type=TrendingModel,
    depends_on=lambda config: None,
    counts=_counts,
    stage="trends",
)
