"""What a bound recommender gives for a block of learners: scores, and on request their causes and ratings.

Throughout the package, `picks` is an array of course numbers of shape (learners, picks), with -1 for no course.
"""

from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from moocrec_spark.core.arrays import Sparse
from moocrec_spark.core.picks import values_at
from moocrec_spark.core.top import best
from moocrec_spark.dataset.histories import Histories


class Cause(IntEnum):
    """The kind of evidence that raised a course's score. `recommend/reasons.py` turns it into words."""

    NONE = 0
    POPULAR = 1
    NEWCOMERS = 2
    JOB = 3
    HISTORY = 4
    PEERS = 5
    SIMILAR = 7
    FILL = 8
    """There was no evidence, so the list was filled up in the order of popularity."""
    TRENDING = 9


class Causes(NamedTuple):
    """Why each pick scored as it did. Both arrays have the shape of the picks."""

    kind: np.ndarray
    """A `Cause`."""
    course: np.ndarray
    """The course in the learner's history that raised the pick, or -1."""

    @staticmethod
    def all(kind: Cause, picks: np.ndarray) -> Causes:
        """The same cause for every pick, citing no course."""
        return Causes(np.full(picks.shape, kind, np.int8), np.full(picks.shape, -1, np.int32))

    @staticmethod
    def from_courses(kind: Cause, course: np.ndarray) -> Causes:
        """This cause wherever a course is cited, and `Cause.NONE` where `course` is -1."""
        return Causes(np.where(course >= 0, kind, Cause.NONE).astype(np.int8), course)

    def where(self, condition: np.ndarray, other: Causes) -> Causes:
        """These causes where the condition holds, and the other ones elsewhere."""
        return Causes(np.where(condition, self.kind, other.kind), np.where(condition, self.course, other.course))


class Scores:
    """A block of learners' scores. Subclasses work out causes and ratings only for the picks that are asked about."""

    row: np.ndarray | None = None
    """(courses,): the scores, if they are the same for every learner."""

    def __init__(self, values: np.ndarray | Sparse, cause: Cause = Cause.NONE) -> None:
        self.cause = cause
        self.values = values
        """(learners, courses), float32, dense or sparse. Higher is better, and 0 or less means no evidence."""

    def at(self, picks: np.ndarray) -> np.ndarray:
        """The picks' scores, in the shape of the picks."""
        return values_at(self.values, picks)

    def best(self, allowed: np.ndarray, order: np.ndarray, count: int, but: np.ndarray | None = None) -> np.ndarray:
        """(learners, count): the best allowed courses, as `core.top.best` picks them."""
        return best(self.values, allowed, order, count, but)

    def rough(self, links: int) -> Scores:
        """Scores that are good enough to propose candidates by, from about this many links for each learner."""
        return self

    def causes(self, picks: np.ndarray) -> Causes:
        """The picks' causes. What comes back for a pick of -1 is undefined."""
        return Causes.all(self.cause, picks)

    def ratings(self, picks: np.ndarray) -> np.ndarray:
        """The picks' predicted ratings on the input's scale, NaN where there is none."""
        return np.full(picks.shape, np.nan, np.float32)


class Scorer(Protocol):
    """A recommender that is bound to a log."""

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        """Score every course. `allowed`, of shape (learners, courses), is a hint: the caller enforces it."""
        ...
