"""What training holds out, to fit the blend's ranker on and to check a model with."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from moocrec_spark.config.method import Sample
from moocrec_spark.dataset.counts import Count, Dated
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log, key_limit
from moocrec_spark.dataset.rehearsal import Case, Plan, Truth, dealt_by_key, in_blocks
from moocrec_spark.dataset.timeline import Timeline, count_log

Folds = list[tuple[np.ndarray, np.ndarray]]
FIT_ONLY_SHARE = 0.3
"""The earliest held-out courses are only fitted on, since no ranker precedes them."""
ENOUGH_FOR_ONE_STRETCH = 10_000


class Holdout(Plan, Protocol):
    """A plan whose truth is cut from the training log itself: `LastCourses`, or `RecentNights`."""

    @property
    def share(self) -> float:
        """The share of learners, by key, who are tried."""
        ...

    def visible(self, learners: Histories) -> np.ndarray:
        """(stages, learners): how many of each learner's earliest courses a model may have seen in each stage.

        A model that trains on everyone keeps its state at the end of each stage, and then goes on to the whole log.
        """
        ...

    def count(self, log: Log, counts: Iterable[Count]) -> dict[Count, Dated]:
        """These counts, in the form that `cases` reads them."""
        ...

    def only_checked(self) -> Holdout:
        """Without the groups that serve only to fit a ranker."""
        ...

    def folds(self, group: np.ndarray, when: np.ndarray) -> Folds:
        """Split the tried learners' rows for the check: pairs of the rows to fit a ranker on and to measure it on."""
        ...

    def describe(self) -> str:
        """What the check is measured on, in words."""
        ...


@dataclass(frozen=True)
class LastCourses:
    """For the horizon `next`: the last course of the learners with the lowest keys, if it is not their only one."""

    share: float
    timed: bool = False

    @staticmethod
    def choose(log: Log, settings: Sample) -> LastCourses:
        eligible = (log.sample.lengths > 1).sum() / log.sampled_share
        share = min(settings.held_out_share, settings.held_out / max(eligible, 1))
        return LastCourses(float(share), log.summary.clock == "timestamp")

    def visible(self, learners: Histories) -> np.ndarray:
        return (learners.lengths - self._tried(learners))[None]

    def count(self, log: Log, counts: Iterable[Count]) -> dict[Count, Dated]:
        return count_log(log, counts, log.summary.night, self._seen)

    def groups(self, learners: Histories) -> Iterator[tuple[int, np.ndarray]]:
        return dealt_by_key(learners, self._tried(learners))

    def cases(self, timeline: Timeline, groups: Iterable[tuple[int, Histories]]) -> Iterator[Case]:
        # Learners with a hidden course stay first among the neighbours: when lists are made, all next ones are unknown.
        log = timeline.standing(None, self._seen(timeline.log.sample))
        for group, members in groups:
            for learners in in_blocks(members):
                last = learners.latest(1)
                yield Case(
                    log, self._seen(learners), Truth.of(last.lengths, last.course, last.rating), last.time, group
                )

    def only_checked(self) -> LastCourses:
        return self

    def folds(self, group: np.ndarray, when: np.ndarray) -> Folds:
        """Up to five stretches, each measured with a ranker that was fitted on those before it.

        Fewer courses get more stretches, or a ranker fitted on little would speak for the final one.
        """
        order = np.argsort(when * self.timed, kind="stable")
        stretches = min(math.ceil(ENOUGH_FOR_ONE_STRETCH / len(order)), 5)
        cuts = np.linspace(int(len(order) * FIT_ONLY_SHARE), len(order), stretches + 1).astype(int)
        return [(order[:start], order[start:end]) for start, end in pairwise(cuts)]

    def describe(self) -> str:
        return "learners' last courses"

    def _tried(self, learners: Histories) -> np.ndarray:
        return (learners.key <= key_limit(self.share)) & (learners.lengths > 1)

    def _seen(self, learners: Histories) -> Histories:
        return learners.first(self.visible(learners)[0])
