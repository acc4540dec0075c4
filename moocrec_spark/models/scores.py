"""The protocol that every model and baseline meets, and popularity, the simplest of them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from moocrec_spark.core.arrays import Sparse
from moocrec_spark.core.picks import values_at
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.io.tables import DAY


class Cause(IntEnum):
    """The kind of evidence that raised a course."""

    NONE = 0
    POPULAR = 1
    NEWCOMERS = 2
    JOB = 3
    HISTORY = 4
    PEERS = 5
    FEW_PEERS = 6
    """Too few neighbours to be a reason by themselves."""
    SIMILAR = 7
    FILL = 8
    """There was no evidence, so the list was filled up in the order of popularity."""


class Causes(NamedTuple):
    """Learners by picks: the kind of evidence, and the learner's course behind it or -1."""

    kind: np.ndarray
    course: np.ndarray

    @staticmethod
    def all(kind: Cause, picks: np.ndarray) -> "Causes":
        return Causes(np.full(picks.shape, kind, np.int8), np.full(picks.shape, -1, np.int32))

    @staticmethod
    def from_courses(kind: Cause, course: np.ndarray) -> "Causes":
        return Causes(np.where(course >= 0, kind, Cause.NONE).astype(np.int8), course)

    def where(self, condition: np.ndarray, other: "Causes") -> "Causes":
        return Causes(np.where(condition, self.kind, other.kind), np.where(condition, self.course, other.course))


class Scores:
    """A block of learners' scores. `picks` is always learners by course numbers."""

    def __init__(self, values: np.ndarray | Sparse, cause: Cause = Cause.NONE) -> None:
        self.cause = cause
        self.values = values
        """Learners by courses, float32: higher is better, and 0 or less means that there is no evidence."""

    def at(self, picks: np.ndarray) -> np.ndarray:
        return values_at(self.values, picks)

    def causes(self, picks: np.ndarray) -> Causes:
        """A pick of -1 is not asked about, and what comes back for it means nothing."""
        return Causes.all(self.cause, picks)

    def ratings(self, picks: np.ndarray) -> np.ndarray:
        """Predicted ratings on the input's scale, NaN where there is none."""
        return np.full(picks.shape, np.nan, np.float32)


class Scorer(Protocol):
    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        """Score every course. Ranking applies `allowed` (learners by courses); here it is only a hint."""
        ...


@dataclass(frozen=True)
class Popularity:
    """The same scores for everyone."""

    weights: np.ndarray
    cause: Cause = Cause.POPULAR

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return Scores(np.broadcast_to(self.weights.astype(np.float32), allowed.shape), self.cause)


def popular(log: Log) -> Popularity:
    return Popularity(log.counts.learners)


def trending(log: Log, half_life_days: float) -> Popularity:
    """Recent enrolments count more. Without timestamps, it counts each learner's latest courses more."""
    sample = log.sample
    if log.summary.clock == "timestamp":
        half_lives = (log.summary.newest - sample.time) / DAY / half_life_days
    else:
        half_lives = sample.steps_back
    return Popularity(np.bincount(sample.course, 0.5**half_lives, len(log.catalogue)))
