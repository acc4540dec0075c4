"""Pairs of courses in the same history, described by ranges of events so that they are never all in memory."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from moocrec_spark.core.compiled import compiled
from moocrec_spark.core.sums import Sums
from moocrec_spark.dataset.histories import Histories

CACHED_PAIRS = 50_000
"""This many pairs can be made and added up within a core's cache."""


@dataclass(frozen=True)
class Pairs:
    """Event i is the later one of a pair with each of the events `first[i]:stop[i]`.

    Both are (events,), and neither may fall from one event to the next. A pair has the time of its later event.
    """

    first: np.ndarray
    stop: np.ndarray
    weight: np.ndarray | float = 1.0
    """What each pair of a later event counts for: (events,), or one number."""
    nearer_counts_more: bool = False
    """Whether that is divided by the number of steps between the two."""
    both_ways: bool = False
    """Whether a pair also counts from the later course to the earlier one."""

    @staticmethod
    def apart(learners: Histories, nearest: int, farthest: int, both_ways: bool = False) -> Pairs:
        """All the pairs in a history that are so many steps apart."""
        event = np.arange(len(learners.course))
        return Pairs(event - np.minimum(learners.position, farthest), event - nearest + 1, both_ways=both_ways)

    def before(self, events: np.ndarray) -> Pairs:
        """Only those whose earlier event comes before the one that `events`, (events,), has for the later event."""
        return replace(self, stop=np.minimum(self.stop, events))

    def since(self, events: np.ndarray) -> Pairs:
        """The pairs that `before` leaves out."""
        return replace(self, first=np.maximum(self.first, events))

    def added_up(self, learners: Histories, day: np.ndarray, weights: np.ndarray) -> Sums:
        """The sums from course to course, by each later event's `day`, (events,), and `weights`, (kinds, events).

        They are made course by course, a few at a time, so a large course's row may come in several pieces.
        """
        size, order, parts = len(day), learners.by_course, []
        later = [np.cumsum(np.bincount(ends.clip(min=0), minlength=size)) for ends in (self.stop, self.first)]
        spans = np.stack([*later, *[self.first, self.stop] * self.both_ways], axis=1, dtype=np.int32).take(order, 0)
        totals = np.cumsum((spans[:, 1::2] - spans[:, ::2]).clip(min=0)).reshape(size, -1)[:, -1]
        # Events are read out of order, so all that is needed of one lies side by side.
        events = np.stack([learners.course, day, *weights.view(np.int32)], axis=1, dtype=np.int32)
        edges = [0, *np.flatnonzero(np.diff(totals // CACHED_PAIRS)) + 1, size]
        for start, stop in pairwise(edges):
            room = totals[stop - 1] - (totals[start - 1] if start else 0)
            parts.append(Sums(*_cells(order[start:stop], spans[start:stop], events, self.nearer_counts_more, room)))
            parts[-1] = parts[-1].added_up()
        return Sums.joined(parts)


@compiled(error_model="numpy")
def _cells(
    sources: np.ndarray, spans: np.ndarray, events: np.ndarray, nearer_counts_more: bool, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `Sums`, with a cell from each of the events `sources` to each event in its `spans`.

    A row of `spans` has the starts and stops of ranges of events, in turn. One of `events` has a course, a day, and
    the bits of float32 weights. There must be `room` cells in all.
    """
    amounts, kinds, groups, size = events.view(np.float32), events.shape[1] - 2, 0, np.uint64(0)
    rows, days, starts = np.empty(room, np.int64), np.empty(room, np.int16), np.empty(room + 1, np.int32)
    origins, targets = np.empty(room, np.uint32), np.empty(room, np.uint32)
    for i, source in enumerate(sources):
        for span in range(0, spans.shape[1], 2):
            for target in range(spans[i, span], spans[i, span + 1]):
                origins[size], targets[size], size = source, target, size + np.uint64(1)
    # These loops have no branches, so their waits for memory overlap.
    columns, weights, row, day = np.empty(room, np.int32), np.empty((kinds, room), np.float32), -1, -1
    for cell in range(room):
        columns[cell] = events[targets[cell], 0]
    for cell in range(room):
        rows[groups], days[groups] = events[origins[cell], 0], events[max(origins[cell], targets[cell]), 1]
        starts[groups], new = cell, (rows[groups] != row) | (days[groups] != day)
        row, day, groups = rows[groups], days[groups], groups + new
    for kind in range(kinds):
        for cell in range(room):
            earlier, later = min(origins[cell], targets[cell]), max(origins[cell], targets[cell])
            weights[kind, cell] = amounts[later, 2 + kind] / np.float32(later - earlier if nearer_counts_more else 1)
    starts[groups] = room
    return rows[:groups], days[:groups], starts[1 : groups + 1] - starts[:groups], columns, weights
