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
import pandas as pd
from numba import njit

from moocrec_spark.core.arrays import Sparse, uniform
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.parcels import Addressed, Groups
from moocrec_spark.io.tables import DAY

SHARDS = 16
"""The cells of a count are added up in this many parts, side by side."""
MAX_CELLS = 3_200_000
"""A count keeps about this many cells from before the first replayed night, and as many from the nights after it."""
_PENDING_CELLS = 5_000_000
_EVENTS_AT_ONCE = 50_000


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
    cells: Callable[[Histories], Cells] = field(compare=False)
    """To be right on a replayed night, a cell must depend only on its learner's events up to the end of its day."""
    rows: Literal["one", "course", "key"] = "course"
    """A cell's row is always 0, or a course's number, or any 64-bit key."""
    half_life: float = math.inf
    """In days."""
    symmetric: bool = False
    """Whether each cell, from one course to another, also counts in the other direction."""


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


class Sums(NamedTuple):
    """Distinct cells of some counts that share a name. Day 0 stands for all the days before the first replayed one."""

    row: np.ndarray
    day: np.ndarray
    course: np.ndarray
    """The catalogue's size marks the weight of cells that were dropped."""
    weights: np.ndarray
    """(half-lives, cells), as of the end of each cell's day."""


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
        for batch in batches:
            for learners in batch.blocks(1 + len(batch) * _EVENTS_AT_ONCE // (len(batch.course) + 1)):
                for family, parts in zip(families, pending, strict=True):
                    _add(parts, self._dated(family, family[0].cells(learners)))
        for number, parts in enumerate(pending):
            if parts:
                sums = _summed(parts)
                if families[number][0].symmetric:
                    sums = _joined(
                        [sums, sums._replace(row=sums.course.astype(np.int64), course=sums.row.astype(np.int32))]
                    )
                shard = (uniform(sums.row + sums.day, 0) * SHARDS).astype(int)
                yield from ((number * SHARDS + int(i), _take(sums, shard == i)) for i in pd.unique(shard))

    def merge(self, groups: Groups) -> Addressed:
        """Each shard's sums over all partitions, cut to its share of `MAX_CELLS`."""
        for address, arrivals in groups:
            parts: list[Sums] = []
            for part in arrivals:
                _add(parts, part)
            sums = _summed(parts)
            for side in (sums.day == 0, sums.day > 0):
                yield address, (address // SHARDS, _heaviest(_take(sums, side), MAX_CELLS // SHARDS, self.courses))

    def finish(self, shards: list[tuple[int, Sums]]) -> dict[Count, "Dated"]:
        found = {}
        for number, family in enumerate(self.families):
            nothing = Sums(
                np.zeros(0, np.int64), np.zeros(0, np.int16), np.zeros(0, np.int32), np.zeros((len(family), 0))
            )
            sums = _joined([nothing, *(part for owner, part in shards if owner == number)])
            sums = _take(sums, np.lexsort((sums.day, sums.row)))
            keys, starts = np.unique(sums.row, return_index=True)
            starts = np.append(starts, len(sums.row))
            for count, weights in zip(family, np.ascontiguousarray(sums.weights), strict=True):
                found[count] = Dated(
                    count, self.first_night, self.courses, keys, starts, sums.day, sums.course, weights
                )
        return found

    def _dated(self, family: list[Count], cells: Cells) -> Sums:
        day = (cells.time // DAY - self.first_night + 1).clip(min=0)
        age = self.first_night + day - cells.time / DAY
        weights = [
            cells.weight * np.exp2(-age / count.half_life)
            if count.half_life < math.inf
            else np.broadcast_to(cells.weight, day.shape)
            for count in family
        ]
        return Sums(
            cells.row.astype(np.int64), day.astype(np.int16), cells.course.astype(np.int32), np.array(weights, float)
        )


@dataclass(frozen=True)
class Dated:
    """One count's cells by row, and within a row by day. Row `keys[i]` has the cells `starts[i]:starts[i + 1]`."""

    count: Count
    first_night: int
    courses: int
    keys: np.ndarray
    starts: np.ndarray
    day: np.ndarray
    course: np.ndarray
    weight: np.ndarray

    def before(self, night: int, present: float, linking: np.ndarray | None = None) -> Counted:
        """The sum of the days before `night`, decayed to the Unix time `present`.

        For a count by course, the mask `linking`, (courses,), limits the rows that are filled in.
        """
        keys = self.keys if self.count.rows == "key" else np.arange(self.courses if self.count.rows == "course" else 1)
        places = np.searchsorted(self.keys, keys)
        wanted = np.append(self.keys, -1)[places] == keys
        if linking is not None and self.count.rows == "course":
            wanted &= linking
        decay = np.exp2((np.arange(self.first_night, night + 1) - present / DAY) / self.count.half_life)
        cells = (self.starts, self.day, self.course, self.weight)
        values, columns, starts, totals = _row_sums(*cells, np.where(wanted, places, -1), decay, self.courses)
        return Counted(keys, Sparse((values, columns, starts), shape=(len(keys), self.courses)), totals)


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
            self._read[count] = self.rows(count, self.linking)
        return self._read[count]

    def rows(self, count: Count, courses: np.ndarray | None) -> Counted:
        """A count with the rows of the courses in this mask, whatever `linking` is."""
        return self.dated[count].before(self.night, self.present, courses)


@njit(cache=True, nogil=True)
def _row_sums(
    starts: np.ndarray,
    day: np.ndarray,
    course: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    decay: np.ndarray,
    courses: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """CSR arrays and totals for `rows` (-1 gives an empty one), over the days that have a factor in `decay`."""
    room = 0
    for row in rows[rows >= 0]:
        room += min(starts[row + 1] - starts[row], courses)
    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    ends, totals, size = np.zeros(len(rows) + 1, np.int32), np.zeros(len(rows), np.float32), 0
    sums, met_in, met = np.zeros(courses + 1), np.full(courses + 1, -1), np.empty(courses + 1, np.int32)
    for i, row in enumerate(rows):
        found, total = 0, 0.0
        for cell in range(starts[row], starts[row + 1] if row >= 0 else 0):
            if day[cell] >= len(decay):
                break
            if met_in[course[cell]] != i:
                met_in[course[cell]], sums[course[cell]], met[found] = i, 0.0, course[cell]
                found += 1
            sums[course[cell]] += weight[cell] * decay[day[cell]]
            total += weight[cell] * decay[day[cell]]
        if found:
            for column in np.sort(met[:found]):
                if column < courses and abs(sums[column]) > 1e-20:  # less would end as slow, subnormal floats
                    values[size], columns[size] = sums[column], column
                    size += 1
        ends[i + 1], totals[i] = size, total
    return values[:size], columns[:size], ends, totals


def _add(parts: list[Sums], part: Sums) -> None:
    """Append, and add up what is waiting once that is large."""
    parts.append(part)
    if sum(len(each.row) for each in parts[1:]) > max(_PENDING_CELLS, len(parts[0].row)):
        parts[:] = [_summed(parts)]


def _joined(parts: list[Sums]) -> Sums:
    return Sums(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def _take(sums: Sums, chosen: np.ndarray) -> Sums:
    return Sums(*(array[..., chosen] for array in sums))


def _summed(parts: list[Sums]) -> Sums:
    """Add up equal cells. Hashing them is several times faster than sorting."""
    sums = _joined(parts)
    if not len(sums.row):
        return sums
    days, courses = int(sums.day.max()) + 1, int(sums.course.max()) + 1
    row, rows = pd.factorize(sums.row)
    cell, keys = pd.factorize((row * days + sums.day) * courses + sums.course)
    weights = np.array([np.bincount(cell, each) for each in sums.weights])
    return Sums(
        rows[keys // courses // days],
        (keys // courses % days).astype(np.int16),
        (keys % courses).astype(np.int32),
        weights,
    )


def _heaviest(sums: Sums, limit: int, courses: int) -> Sums:
    """At most `limit` cells: the heaviest of each row and day, then the second heaviest of each, and so on.

    What a row and day loses is kept as one further cell, so that its total stays right.
    """
    if len(sums.row) <= limit:
        return sums
    sums = _take(sums, np.lexsort((sums.course, -sums.weights[0], sums.day, sums.row)))
    opens = np.append(True, (np.diff(sums.row) != 0) | (np.diff(sums.day) != 0))
    first = np.flatnonzero(opens)[np.cumsum(opens) - 1]
    kept = np.zeros(len(first), bool)
    kept[np.lexsort((-sums.weights[0], np.arange(len(first)) - first))[:limit]] = True
    return _summed([_take(sums._replace(course=np.where(kept, sums.course, np.int32(courses))), kept[first])])


def count_here(counts: Iterable[Count], first_night: int, learners: Histories) -> dict[Count, Dated]:
    """The same sums for one block of learners, without Spark."""
    counter = Counter(frozenset(counts), first_night, learners.catalogue_size)
    groups: Iterator = ((address, iter([part])) for address, part in counter.split([learners]))
    return counter.finish([shard for _, shard in counter.merge(groups)])
