"""Scores that are the same for every learner: what is popular, and what is trending."""

from dataclasses import dataclass

import numpy as np

from moocrec_spark.core.arrays import ratio
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.io.tables import DAY
from moocrec_spark.models.contract import Context
from moocrec_spark.models.scores import Cause, Scores


@dataclass(frozen=True)
class Popularity:
    """Gives every learner the same scores, `weights`, of shape (courses,)."""

    weights: np.ndarray
    cause: Cause = Cause.POPULAR

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return Scores(np.broadcast_to(self.weights.astype(np.float32), allowed.shape), self.cause)


def popular(context: Context) -> Popularity:
    """Each course's number of learners."""
    return Popularity(context.log.counts.learners)


def trending(context: Context) -> Popularity:
    """Each course's share of recent enrolments. Without timestamps, a weight halves with each step back."""
    log, sample = context.log, context.log.sample
    timed = log.summary.clock == "timestamp"
    half_lives = (
        (log.summary.newest - sample.time) / DAY / context.config.blend.trend_days if timed else sample.steps_back
    )
    counts = np.bincount(sample.course, 0.5**half_lives, len(log.catalogue))
    return Popularity(ratio(counts, counts.sum()))
