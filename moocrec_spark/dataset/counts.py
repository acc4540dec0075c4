"""Sums over the whole log, such as trends and course-to-course counts, which can be read as of any night.

A `Count` turns learners into dated cells of a sparse matrix. One pass in Spark adds the cells up by day. Reading a
count as of a night then only adds up the days before it, so replaying many nights never goes back to the log.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from moocrec_spark.core.arrays import Sparse, offsets, uniform
from moocrec_spark.core.sums import Sums, row_sums
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.pairs import Pairs
from moocrec_spark.dataset.parcels import Addressed, Groups
from moocrec_spark.io.tables import DAY

SHARDS = 16
"""The cells of a count are added up in this many parts, side by side."""
MAX_CELLS, CELLS_PER_COURSE = 1_600_000, 50
"""A count keeps about this many cells, or so many for each course if that is more: once from before the first replayed
night, and once from the nights after it."""
_PENDING_CELLS = 5_000_000
_EVENTS_AT_ONCE = 1_000_000


class Cells(NamedTuple):
    """Amounts to add to a matrix, each at a time. All are of shape (cells,), though `weight` may be one number."""

    row: np.ndarray
    course: np.ndarray
    weight: np.ndarray | float
    time: np.ndarray


@dataclass(frozen=True)
class Count:
    """What to count. Counts with the same name share their cells, so a further half-life costs little."""

    name: str
    cells: Callable[[Histories], Cells | Pairs] = field(compare=False)
    """To be right on a replayed night, a cell must depend only on its learner's events up to the end of its day."""
    rows: Literal["one", "course", "key"] = "course"
    """A cell's row is always 0, or a course's number, or any 64-bit key."""
    half_life: float = math.inf
    """In days."""
    days: int = 0
    """If set, a cell counts once for each of the last so many days on which it has any weight."""


class Counted(NamedTuple):
    """A count as of one night."""

    keys: np.ndarray
    """(rows,): the sorted keys of the matrix's rows."""
    matrix: Sparse
    """(rows, courses), float32."""
    totals: np.ndarray
    """(rows,): each row's sum, including any cells that were too light to keep."""

    @property
    def vector(self) -> np.ndarray:
        """(courses,): the only row."""
        return self.matrix.toarray()[0]


@dataclass(frozen=True)
class Counter:
    """Adds up some counts: `split` runs on each partition, `merge` on each shard, and `finish` on the driver."""

    counts: frozenset[Count]
    first_night: int
    courses: int

    @property
    def families(self) -> list[list[Count]]:
        """The counts by name, the longest half-life first."""
        ordered = sorted(self.counts, key=lambda count: (count.name, -count.half_life))
        return [list(family) for _, family in groupby(ordered, attrgetter("name"))]

    def split(self, batches: Iterable[Histories]) -> Addressed:
        """A partition's sums, each addressed to a family of counts and a shard."""
        families = self.families
        pending: list[list[Sums]] = [[] for _ in families]
        for learners in _in_large_blocks(batches):
            for family, parts in zip(families, pending, strict=True):
                _add(parts, self._sums(family, learners))
        for number, parts in enumerate(pending):
            if parts:
                sums = Sums.joined(parts).added_up() if parts[1:] else parts[0]
                sums = sums._replace(column=sums.column.astype(np.min_scalar_type(self.courses)))  # less to shuffle
                shard = (uniform(sums.row + sums.day, 0) * SHARDS).astype(int)
                yield from ((number * SHARDS + int(i), sums.take(np.flatnonzero(shard == i))) for i in np.unique(shard))

    def merge(self, groups: Groups) -> Addressed:
        """Each shard's sums over all partitions, cut to its share of the cells that a count may keep."""
        limit = max(MAX_CELLS, CELLS_PER_COURSE * self.courses) // SHARDS
        for address, arrivals in groups:
            parts: list[Sums] = []
            for part in arrivals:
                _add(parts, part)
            sums = Sums.joined(parts).added_up()
            sides = (
                [sums.take(np.flatnonzero(side)) for side in (sums.day == 0, sums.day > 0)]
                if sums.day.any()
                else [sums]
            )
            kept = Sums.joined([side.heaviest(limit, self.courses) for side in sides])
            yield address, (address // SHARDS, kept)

    def finish(self, shards: list[tuple[int, Sums]]) -> dict[Count, Dated]:
        found = {}
        for number, family in enumerate(self.families):
            nothing = Sums.of(np.zeros(0), np.zeros(0), np.zeros(0), np.zeros((len(family), 0), np.float32))
            sums = Sums.joined([nothing, *(part for owner, part in shards if owner == number)])
            sums = sums.take(np.lexsort((sums.day, sums.row)))
            cells = (sums.row, sums.day, offsets(sums.sizes), sums.column)
            for count, weights in zip(family, sums.weights, strict=True):
                counted = np.sign(weights) if count.days else weights
                found[count] = Dated(count, self.first_night - count.days, self.courses, *cells, counted)
        return found

    def _sums(self, family: list[Count], learners: Histories) -> Sums:
        """The family's cells for these learners, added up, though a row may come in a few pieces."""
        cells = family[0].cells(learners)
        if isinstance(cells, Cells):
            day, weights = self._dated(family, cells.weight, cells.time)
            return Sums.of(cells.row, day, cells.course, weights).added_up()
        return cells.added_up(learners, *self._dated(family, cells.weight, learners.time))

    def _dated(
        self, family: list[Count], weight: np.ndarray | float, time: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The day of each `time`, (cells,), and its `weight` decayed to the end of that day, (family, cells).

        Day 0 stands for all the days before the first night, or before the `Count.days` that lead up to it.
        """
        age = self.first_night - family[0].days - time / DAY
        day = np.floor(1 - age).clip(min=0)
        weights, age = np.empty((len(family), len(day)), np.float32), (age + day).astype(np.float32)
        for count, row in zip(family, weights, strict=True):
            row[:] = weight * _faded(age / count.half_life) if count.half_life < math.inf else weight
        return day.astype(np.int16), weights


@dataclass(frozen=True)
class Dated:
    """One count's cells, in groups that are sorted by `row` and then `day`. Group i has the cells from `starts[i]`."""

    count: Count
    first_night: int
    courses: int
    row: np.ndarray
    day: np.ndarray
    starts: np.ndarray
    course: np.ndarray
    weight: np.ndarray

    def before(
        self,
        night: int,
        present: float,
        linking: np.ndarray | None = None,
        most: int | None = None,
        scale: np.ndarray | None = None,
    ) -> Counted:
        """The sum of the days before `night`, decayed to the Unix time `present`.

        For a count by course, the mask `linking`, (courses,), limits the rows that are filled in. With `most`, a row
        keeps that many of its heaviest cells, in no order, once each column is multiplied by its `scale`, (courses,).
        """
        keys = (
            np.unique(self.row)
            if self.count.rows == "key"
            else np.arange(self.courses if self.count.rows == "course" else 1)
        )
        wanted = slice(None) if linking is None or self.count.rows != "course" else linking
        spans = np.zeros((len(keys), 2), np.int64)
        spans[wanted] = np.searchsorted(self.row, keys[wanted, None] + [0, 1])
        decay = np.exp2((np.arange(self.first_night, night + 1) - present / DAY) / self.count.half_life)
        decay[: -self.count.days] = 0
        scale = np.ones(self.courses, np.float32) if scale is None else scale.astype(np.float32)
        values, columns, starts, totals = row_sums(
            spans, self.day, self.starts, self.course, self.weight, decay, scale, most or self.courses
        )
        matrix = Sparse((values, columns, starts), shape=(len(keys), self.courses))
        return Counted(keys, matrix if most else _in_order(matrix), totals)


@dataclass(frozen=True)
class CountsAsOf:
    """Dated counts as of one night. Indexing by a `Count` reads it, once."""

    dated: Mapping[Count, Dated] = field(default_factory=dict)
    night: int = 0
    present: float = 0
    linking: np.ndarray | None = None
    """(courses,): if set, counts by course have only the rows of these courses."""
    _read: dict[Count, Counted] = field(default_factory=dict)

    def __getitem__(self, count: Count) -> Counted:
        if count not in self._read:
            self._read[count] = self.dated[count].before(self.night, self.present, self.linking)
        return self._read[count]

    def heaviest(
        self, count: Count, most: int, courses: np.ndarray | None = None, scale: np.ndarray | None = None
    ) -> Counted:
        """Each row's `most` heaviest cells, as in `Dated.before`. The mask `courses` takes the place of `linking`."""
        return self.dated[count].before(
            self.night, self.present, self.linking if courses is None else courses, most, scale
        )


def _in_large_blocks(batches: Iterable[Histories]) -> Iterator[Histories]:
    """The more learners are counted together, the more of their cells merge before they are stored."""
    waiting: list[Histories] = []
    for batch in batches:
        waiting += [batch] * bool(len(batch.course))
        if sum(len(each.course) for each in waiting) >= _EVENTS_AT_ONCE:
            yield Histories.joined(waiting)
            waiting = []
    if waiting:
        yield Histories.joined(waiting)


def _in_order(matrix: Sparse) -> Sparse:
    """With each row's columns in order. Transposing twice is a counting sort, and faster than SciPy's own sort."""
    return matrix.tocsc().tocsr()


def _faded(half_lives: np.ndarray) -> np.ndarray:
    """One half to this power, but no less than what a float32 holds at full speed."""
    return np.exp(half_lives.clip(max=80) * -math.log(2))


def _add(parts: list[Sums], part: Sums) -> None:
    """Append, and add up what is waiting once that is large."""
    parts.append(part)
    if sum(len(each.column) for each in parts[1:]) > max(_PENDING_CELLS, len(parts[0].column)):
        parts[:] = [Sums.joined(parts).added_up()]
