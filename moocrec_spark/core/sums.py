"""Sparse cells that are grouped by row and day, and the kernels that add them up, cut them short and read them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from moocrec_spark.core.arrays import offsets, ranges
from moocrec_spark.core.compiled import compiled


class Sums(NamedTuple):
    """Groups of cells. Each group has one row and one day, and its cells lie together, in the order of the groups."""

    row: np.ndarray
    day: np.ndarray
    sizes: np.ndarray
    """These three are (groups,)."""
    column: np.ndarray
    """(cells,)"""
    weights: np.ndarray
    """(kinds of weight, cells)"""

    @staticmethod
    def of(row: np.ndarray, day: np.ndarray, column: np.ndarray, weights: np.ndarray) -> "Sums":
        """From loose cells, each of which becomes a group."""
        return Sums(
            row.astype(np.int64), day.astype(np.int16), np.ones(len(row), np.int32), column.astype(np.int32), weights
        )

    @staticmethod
    def joined(parts: list["Sums"]) -> "Sums":
        return (
            Sums(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))) if parts[1:] else parts[0]
        )

    def take(self, groups: np.ndarray) -> "Sums":
        """The groups at these indices, in this order."""
        _, cells = ranges(offsets(self.sizes)[groups], self.sizes[groups])
        return Sums(
            self.row[groups], self.day[groups], self.sizes[groups], self.column[cells], self.weights.take(cells, axis=1)
        )

    def mirrored(self) -> "Sums":
        """Each cell with its row and its column exchanged."""
        return Sums.of(self.column, np.repeat(self.day, self.sizes), np.repeat(self.row, self.sizes), self.weights)

    def added_up(self) -> "Sums":
        """With one group for each row and day, and one cell for each of its columns."""
        if not len(self.column):
            return self
        row, rows = (
            (self.row, None) if 0 <= self.row.min() <= self.row.max() < len(self.row) else pd.factorize(self.row)
        )
        days = int(self.day.max()) + 1
        weights = np.ascontiguousarray(self.weights, np.float32)
        ends = offsets(np.bincount(row, self.sizes).astype(np.int64))
        sums = _added_up(row, self.day, days, self.sizes, ends, self.column, int(self.column.max()) + 1, weights)
        row, day, sizes, column, weights = (array.copy() for array in sums)  # frees the spare room
        return Sums(row if rows is None else rows[row], day, sizes, column, weights)

    def heaviest(self, limit: int, rest: int) -> "Sums":
        """About `limit` cells at most: as many of each group's heaviest as fit, by the first kind of weight.

        What a group loses goes to a further cell in the column `rest`, so that its total stays right. With more groups
        than the limit, the lightest groups are lost.
        """
        if len(self.column) <= limit:
            return self
        if len(self.sizes) > limit:
            totals = np.add.reduceat(self.weights[0], offsets(self.sizes)[:-1])
            return self.take(np.lexsort((self.day, self.row, -totals))[:limit]).heaviest(limit, rest)
        longer = len(self.sizes) - np.cumsum(np.bincount(self.sizes))  # how many groups have over 0, 1, ... cells
        most = int(np.searchsorted(np.cumsum(longer), limit, "right"))
        weights = np.ascontiguousarray(self.weights)
        return Sums(self.row, self.day, *_heaviest(offsets(self.sizes), self.column, weights, most, rest))


@compiled()
def _added_up(
    row: np.ndarray,
    day: np.ndarray,
    days: int,
    sizes: np.ndarray,
    ends: np.ndarray,
    column: np.ndarray,
    width: int,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort of the cells by row. Each row is then small enough to add up within the processor's cache.

    `ends` has the rows' offsets in that order, and is overwritten.
    """
    kinds, start = len(weights), 0
    cells = np.empty((len(column), 2 + kinds), np.int32)  # its day, its column and its weights
    amounts = cells.view(np.float32)
    for group, each in enumerate(row):
        for cell in range(start, start + sizes[group]):
            cells[ends[each], 0], cells[ends[each], 1] = day[group], column[cell]
            for kind in range(kinds):
                amounts[ends[each], 2 + kind] = weights[kind, cell]
            ends[each] += 1
        start += sizes[group]
    rows, of_day, lengths = np.empty(len(row), np.int64), np.empty(len(row), np.int16), np.empty(len(row), np.int32)
    columns, totals = np.empty(len(column) + 1, np.int32), np.empty((kinds, len(column)), np.float32)
    place, sums = np.full(width, -1), np.zeros((width, kinds))
    latest, previous, groups, size, start = np.full(days, -1), np.empty(len(column), np.int64), 0, 0, 0
    for each, end in enumerate(ends[:-1]):
        for cell in range(start, end):  # chains each day's cells together
            previous[cell - start], latest[cells[cell, 0]] = latest[cells[cell, 0]], cell
        for today in range(days if end > start else 0):
            first, cell, latest[today] = size, latest[today], -1
            while cell >= 0:
                met = np.uint32(cells[cell, 1])
                columns[size] = met
                size += place[met] != groups
                place[met] = groups
                for kind in range(kinds):
                    sums[met, kind] += amounts[cell, 2 + kind]
                cell = previous[cell - start]
            for i in range(first, size):
                for kind in range(kinds):
                    totals[kind, i], sums[columns[i], kind] = sums[columns[i], kind], 0
            if size > first:
                rows[groups], of_day[groups], lengths[groups], groups = each, today, size - first, groups + 1
        start = end
    return rows[:groups], of_day[:groups], lengths[:groups], columns[:size], totals[:, :size]


@compiled()
def _heaviest(
    starts: np.ndarray, column: np.ndarray, weights: np.ndarray, most: int, rest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `most` heaviest cells of each group, and one more for the others."""
    groups, kinds = len(starts) - 1, len(weights)
    room = min(len(column), groups * (most + 1))
    sizes, columns, kept = np.empty(groups, np.int32), np.empty(room, np.int32), np.zeros((kinds, room), np.float32)
    size, bits, scratch = 0, weights[0].view(np.int32), np.empty(rest + 2, np.int64)
    for group in range(groups):
        start, end = starts[group], starts[group + 1]
        least, sizes[group] = _least_kept(bits[start:end], column[start:end], most, scratch), min(end - start, most + 1)
        last = size + sizes[group] - 1
        columns[last] = rest
        for cell in range(start, end):
            heavy = _merit(bits[cell], column[cell]) >= least
            for kind in range(kinds):
                kept[kind, size if heavy else last] += weights[kind, cell]
            if heavy:
                columns[size], size = column[cell], size + 1
        size = last + 1
    return sizes, columns[:size], kept[:, :size]


@compiled(inline="always")
def _merit(bits: int, column: int) -> int:
    """Orders a row's cells by the bits of their float32 weights, and equals by their lower column."""
    return (int(bits) << 31) - column


@compiled()
def _least_kept(bits: np.ndarray, columns: np.ndarray, most: int, merits: np.ndarray) -> int:
    """The `_merit` that just `most` of these cells reach. `merits` is scratch space.

    It is a quickselect with no branches on the values: Numba's `partition` is slower, and takes seconds to compile.
    """
    if len(bits) <= most:
        return -(2**63)
    for i in range(len(bits)):
        merits[i] = _merit(bits[i], columns[i])
    low, high = 0, len(bits) - 1
    while low < high:
        pivot, merits[(low + high) // 2], above = merits[(low + high) // 2], merits[high], np.uint64(low)
        for i in range(np.uint64(low), np.uint64(high)):
            merit = merits[i]
            merits[i], merits[above] = merits[above], merit
            above += np.uint64(merit > pivot)
        merits[high], merits[above], place = merits[above], pivot, int(np.int64(above))
        if place == most - 1:
            break
        low, high = (place + 1, high) if place < most - 1 else (low, place - 1)
    return merits[most - 1]


@compiled()
def row_sums(
    spans: np.ndarray,
    day: np.ndarray,
    starts: np.ndarray,
    column: np.ndarray,
    weight: np.ndarray,
    decay: np.ndarray,
    scale: np.ndarray,
    most: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The CSR arrays and the totals of some rows, over the days that have a factor in `decay`.

    `spans`, (rows, 2), has each row's first group and the one after its last, and a row's groups are in the order of
    their `day`. Each column is multiplied by its `scale`, and a row keeps its `most` heaviest, in no order. The column
    after the last counts only in the total.
    """
    width = len(scale)
    room = np.minimum(starts[spans[:, 1]] - starts[spans[:, 0]], most).sum()
    values, columns = np.empty(room + 1, np.float32), np.empty(room + 1, np.int32)
    ends, totals, size = np.zeros(len(spans) + 1, np.int32), np.zeros(len(spans), np.float32), 0
    sums, seen, met = np.zeros(width + 1), np.zeros(width + 1, np.uint8), np.empty(width + 2, np.uint32)
    scaled, scratch = np.empty(width + 1, np.float32), np.empty(width + 1, np.int64)
    bits = scaled.view(np.int32)
    for i in range(len(spans)):
        found, total, kept, seen[width] = 0, 0.0, 0, 1
        for group in range(spans[i, 0], spans[i, 1]):
            if day[group] >= len(decay):
                break
            factor = decay[day[group]]
            for cell in range(np.uint64(starts[group]), np.uint64(starts[group + 1])):
                each = met[np.uint32(found)] = np.uint32(column[cell])
                found += 1 - seen[each]
                seen[each] = 1
                sums[each] += weight[cell] * factor
                total += weight[cell] * factor
        for each in met[:found]:
            met[kept], scaled[kept] = each, sums[each] * scale[each]
            kept += abs(sums[each]) > 1e-20  # less would end as slow, subnormal floats
            sums[each] = seen[each] = 0
        least = _least_kept(bits[:kept], met[:kept].view(np.int32), most, scratch)
        for place in range(kept):
            values[size], columns[size] = scaled[place], met[place]
            size += _merit(bits[place], met[place]) >= least
        ends[i + 1], totals[i] = size, total
    return values[:size], columns[:size], ends, totals
