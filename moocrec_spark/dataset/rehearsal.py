"""Rehearsing lists on held-out data: learners as they were, beside the courses that they went on to take."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from pyspark.sql import DataFrame

from moocrec_spark.core.top import block_size
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.dataset.parcels import Addressed, Groups, Parcels
from moocrec_spark.dataset.timeline import Timeline

GROUPS = 32
"""Learners who are not grouped by night are dealt into this many groups, to share the work."""


@dataclass(frozen=True)
class Truth:
    """The held-out courses of a block of learners."""

    courses: np.ndarray
    """(learners, most held out). Padding and unknown courses are -2, which no pick equals, not even the -1 for none."""
    ratings: np.ndarray
    """(learners, most held out): NaN where there is none."""
    wanted: np.ndarray
    """(learners,): how many courses are held out, unknown ones included."""

    @staticmethod
    def of(wanted: np.ndarray, courses: np.ndarray, ratings: np.ndarray) -> Truth:
        """From every learner's `wanted` courses and ratings, one learner after another. An unknown course is -1."""
        cells = np.arange(wanted.max()) < wanted[:, None]
        truth = Truth(np.full(cells.shape, -2, np.int32), np.full(cells.shape, np.nan), wanted)
        truth.courses[cells], truth.ratings[cells] = np.where(courses < 0, -2, courses), ratings
        return truth

    def within(self, allowed: np.ndarray) -> Truth:
        """Only the courses that could have been recommended. `allowed` is (learners, courses)."""
        possible = (self.courses >= 0) & np.take_along_axis(allowed, self.courses.clip(min=0), axis=1)
        return Truth(np.where(possible, self.courses, -2), self.ratings, possible.sum(axis=1))

    def hits(self, picks: np.ndarray) -> np.ndarray:
        """Whether each of `picks` was held out. Both are (learners, k)."""
        return (picks[:, :, None] == self.courses[:, None, :]).any(axis=2)


@dataclass(frozen=True)
class Case:
    """A block of learners to make lists for. Neither `log` nor `learners` holds anything of the truth."""

    log: Log
    learners: Histories
    truth: Truth
    when: np.ndarray
    """(learners,): the time from which each list would have been shown."""
    group: int
    stage: int = 0
    """Which of a model's earlier states may score it; see `Holdout.visible`."""
    measured: bool = True
    """False if it serves only to fit a ranker on."""


class Plan(Protocol):
    """Who is tried, and on what."""

    def groups(self, learners: Histories) -> Iterator[tuple[int, np.ndarray]]:
        """Each group that some of these learners are tried in, with their indices. A learner may be in several."""
        ...

    def cases(self, timeline: Timeline, groups: Iterable[tuple[int, Histories]]) -> Iterator[Case]:
        """The cases of some groups, given each one's learners with their whole histories."""
        ...


@dataclass(frozen=True)
class Rehearsal:
    """A plan, with the learners and the counts that it needs."""

    plan: Plan
    histories: DataFrame
    timeline: Timeline

    def map(self, kernel: Callable[[Iterator[Case]], Addressed]) -> Parcels:
        """Run `kernel` on the executors, once for each task's cases."""
        plan, timeline = self.plan, replace(self.timeline, log=self.timeline.log.for_executors())

        def dealt(batches: Iterator[Histories]) -> Addressed:
            return ((group, batch.take(rows)) for batch in batches for group, rows in plan.groups(batch))

        def tried(groups: Groups) -> Addressed:
            return kernel(plan.cases(timeline, ((group, Histories.concat(list(parts))) for group, parts in groups)))

        return Parcels.of(self.histories, timeline.log.catalogue.ids, dealt).regroup(tried)

    def on_sample(self, learners: int) -> Iterator[Case]:
        """The cases of the first learners of the log's sample, on the driver."""
        sample = self.timeline.log.sample
        sample = sample.take(np.arange(min(learners, len(sample))))
        return self.plan.cases(self.timeline, ((group, sample.take(rows)) for group, rows in self.plan.groups(sample)))


def dealt_by_key(learners: Histories, tried: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The learners in the mask `tried`, in `GROUPS` groups."""
    group = np.where(tried, learners.key % GROUPS, -1)
    return ((int(number), np.flatnonzero(group == number)) for number in np.unique(group[tried]))


def in_blocks(learners: Histories) -> Iterator[Histories]:
    """Blocks small enough to score at once."""
    return learners.blocks(block_size(learners.catalogue_size))
