"""Replaying nights: the lists that a nightly job would have made, beside what learners took while they were shown.

A night is a number of days since 1970, and stands for the midnight, in UTC, at which that day starts.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from moocrec_spark.config.method import Sample
from moocrec_spark.core.arrays import uniform
from moocrec_spark.dataset.counts import Count, Dated
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.holdout import Folds
from moocrec_spark.dataset.log import Log, key_limit
from moocrec_spark.dataset.rehearsal import Case, Truth, in_blocks
from moocrec_spark.dataset.timeline import Timeline, count_log
from moocrec_spark.io.tables import DAY, date_of

LOOK_BACK = 300
"""Training replays this many nights, or three horizons if that is longer."""
ENOUGH_VISITS = 3000
"""A quiet log looks further back, until it has this many visits to fit on. A visit is one learner on one day."""
CHECKED_NIGHTS, ENOUGH_CHECKED = 30, 500
"""The check covers the latest nights: this many, or as many as hold enough visits."""
UNREPLAYED_SHARE = 0.4
"""At least this share of the enrolments precede the first replayed night, for the network to start on."""
LONGEST_LABELS = 30
"""The ranker learns from at most this many days after a cut. That serves a longer horizon better than all its days."""
LONGEST_STEP = 5
"""The ranker's cuts are at most this many nights apart."""
MOST_CUTS = 400
STAGES = 3
"""How many times the network's weights are kept on its way through the replayed nights."""
INDEXED_ENROLMENTS = 500_000
"""In the check, neighbours are indexed anew only as often as keeps the enrolments indexed under about this."""


class Cut(NamedTuple):
    """Lists that are made on one night and shown for some days."""

    night: int
    days: int
    sampled: int
    """The night before which the sample of learners is cut: `night`, or an earlier one to save indexing it again."""
    stage: int = 0
    share: float = 1.0
    """The share of the plan's learners that it takes. Each night draws its own."""
    measured: bool = True
    """False if it serves only to fit a ranker on."""


@dataclass(frozen=True)
class Replay:
    """A plan with a group for each cut: everyone who takes a course while its lists are shown, new learners too."""

    cuts: tuple[Cut, ...]
    share: float = 1.0

    @staticmethod
    def of(nights: Iterable[int], days: int) -> Replay:
        return Replay(tuple(Cut(night, days, night) for night in nights))

    def groups(self, learners: Histories) -> Iterator[tuple[int, np.ndarray]]:
        first = min((cut.night for cut in self.cuts), default=math.inf)
        late = (learners.time >= first * DAY) & (learners.key <= key_limit(self.share))[learners.row]
        day, row = learners.time[late] // DAY, learners.row[late]
        for group, cut in enumerate(self.cuts):
            rows = np.unique(row[(day >= cut.night) & (day < cut.night + cut.days)])
            if len(rows := rows[uniform(learners.key[rows], cut.night) < cut.share]):
                yield group, rows

    def cases(self, timeline: Timeline, groups: Iterable[tuple[int, Histories]]) -> Iterator[Case]:
        sampled, sample = None, timeline.log.sample
        for group, members in groups:
            cut = self.cuts[group]
            if cut.sampled != sampled:
                sampled, sample = cut.sampled, timeline.log.sample.before(cut.sampled * DAY).with_history()
            log = timeline.standing(cut.night * DAY, sample, members.before(cut.night * DAY))
            for learners in in_blocks(members):
                seen, by_the_end = learners.before(cut.night * DAY), learners.before((cut.night + cut.days) * DAY)
                taken = by_the_end.latest(by_the_end.lengths - seen.lengths)
                truth, when = Truth.of(taken.lengths, taken.course, taken.rating), np.full(len(seen), cut.night * DAY)
                yield Case(log, seen, truth, when, group, cut.stage, cut.measured)

    def count(self, log: Log, counts: Iterable[Count]) -> dict[Count, Dated]:
        return count_log(log, counts, min((cut.night for cut in self.cuts), default=log.summary.night))


@dataclass(frozen=True)
class RecentNights(Replay):
    """For a horizon in days: the latest cuts are the check's, and a ranker is fitted on those before them."""

    stage_nights: tuple[int, ...] = ()
    """The night at which each stage's view of the log ends."""
    checked_from: int = 0

    @staticmethod
    def choose(log: Log, horizon: int, settings: Sample) -> RecentNights:
        """Plan the cuts by the visits in the log's sample. There are none if the log is too short to replay."""
        sample, end = log.sample, log.summary.night
        days = (sample.time // DAY).astype(int)
        visits = np.sort(days[sample.visit_position == 0])
        earliest = int(np.quantile(days, UNREPLAYED_SHARE, method="lower")) + 1

        def reaching(count: int) -> int:
            """The latest night from which the whole log has this many visits."""
            return int(visits[-min(len(visits), math.ceil(count * log.sampled_share))])

        start = max(earliest, min(end - max(LOOK_BACK, 3 * horizon), reaching(ENOUGH_VISITS)))
        if start >= end or not settings.held_out:
            return RecentNights(())
        shown = min(horizon, max(1, (end - start) // 2))  # a short log is tried on a shorter horizon
        latest_third = end - (end - start) // 3
        checked_from = min(end - shown, max(latest_third, min(end - CHECKED_NIGHTS, reaching(ENOUGH_CHECKED))))
        checked = range(end - shown, checked_from - 1, -shown)
        checked_from, labelled = checked[-1], min(shown, LONGEST_LABELS)
        step = min(max(1, labelled // 3), LONGEST_STEP)
        spans = {(night, shown) for night in checked}
        # The ranker's cuts overlap. Their labels stop where the check starts, and at the present.
        for stop, first in ((checked_from, start), (end, checked_from)):
            spans |= {(night, min(labelled, stop - night)) for night in range(stop - step, first - 1, -step)}
        visited = [span for span in sorted(spans) if np.diff(np.searchsorted(visits, [span[0], sum(span)]))[0]]
        spans_kept = visited[-MOST_CUTS:]
        if not spans_kept:
            return RecentNights(())
        start = spans_kept[0][0]
        stage_nights = np.unique(np.linspace(start, max(start, checked_from), STAGES).astype(int)).tolist()
        stale = math.ceil(len(checked) * len(days) / INDEXED_ENROLMENTS) * shown
        cuts = tuple(
            Cut(
                night,
                length,
                start if night < checked_from else night - (night - checked_from) % stale,
                int(np.searchsorted(stage_nights, night, "right")) - 1,
                measured=length == shown and night in checked,
            )
            for night, length in spans_kept
        )
        plan = RecentNights(cuts, 1.0, tuple(stage_nights), checked_from)
        return plan._within(settings.replayed * log.sampled_share, sample, overlap=labelled / step)

    def _within(self, most: float, sample: Histories, overlap: float) -> RecentNights:
        """The plan with at most about this many of the sample's lists.

        The ranker's cuts cover each day `overlap` times. They are thinned first, which loses the fewest events.
        """
        lists = np.zeros(2)
        for group, rows in self.groups(sample):
            lists[int(self.cuts[group].measured)] += len(rows)
        share = min(1.0, most / (lists[0] / overlap + lists[1]))
        thinned = max(1 / overlap, min(1.0, (most - lists[1]) / max(lists[0], 1)))
        cuts = (cut if cut.measured else cut._replace(share=thinned) for cut in self.cuts)
        return replace(self, cuts=tuple(cuts), share=share)

    def visible(self, learners: Histories) -> np.ndarray:
        seen = [np.bincount(learners.row, learners.time < night * DAY, len(learners)) for night in self.stage_nights]
        return np.array(seen or [learners.lengths], np.int64)

    def only_checked(self) -> RecentNights:
        """The other cuts stay, with no days, so that every group keeps its number."""
        return replace(self, cuts=tuple(cut._replace(days=cut.days * cut.measured) for cut in self.cuts))

    def folds(self, group: np.ndarray, when: np.ndarray) -> Folds:
        over = np.array([cut.night + cut.days <= self.checked_from for cut in self.cuts])
        return [(np.flatnonzero(over[group]), np.flatnonzero(np.array([cut.measured for cut in self.cuts])[group]))]

    def describe(self) -> str:
        checked = [cut for cut in self.cuts if cut.measured]
        if not checked:
            return "recent nights"
        return describe_nights(self.checked_from, checked[-1].night + checked[-1].days, checked[-1].days)


def describe_nights(first: int, end: int, horizon: int) -> str:
    """Such as "the 60 days from 2021-03-01, with new lists every night"."""
    lists = (
        "one list" if end - first <= horizon else "new lists every " + (f"{horizon} nights" if horizon > 1 else "night")
    )
    days = "the day of" if end - first == 1 else f"the {end - first} days from"
    return f"{days} {date_of(first * DAY)}, with {lists}"
