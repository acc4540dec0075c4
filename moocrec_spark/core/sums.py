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
    def of(row: np.ndarray, day: np.ndarray, column: np.ndarray, weights: np.ndarray) -> Sums:
        """From loose cells, each of which becomes a group."""
        sizes = np.ones(len(row), np.int32)
        return Sums(np.asarray(row, np.int64), np.asarray(day, np.int16), sizes, np.asarray(column, np.int32), weights)

    @staticmethod
    def joined(parts: list[Sums]) -> Sums:
        return (
            Sums(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))) if parts[1:] else parts[0]
        )

    def take(self, groups: np.ndarray) -> Sums:
        """The groups at these indices, in this order."""
        _, cells = ranges(offsets(self.sizes)[groups], self.sizes[groups])
        return Sums(
            self.row[groups], self.day[groups], self.sizes[groups], self.column[cells], self.weights.take(cells, axis=1)
        )

    def added_up(self) -> Sums:
        """With one group for each row and day, and one cell for each of its columns."""
        if not len(self.column):
            return self
        row, rows = (
            (self.row, None) if 0 <= self.row.min() <= self.row.max() < len(self.row) else pd.factorize(self.row)
        )
        days = int(self.day.max()) + 1
        weights = np.ascontiguousarray(self.weights, np.float32)
        column, width = self.column.astype(np.int32, copy=False), int(self.column.max()) + 1
        sums = _added_up(row, int(row.max()) + 1, self.day, days, offsets(self.sizes), column, width, weights)
        row, day, sizes, column, weights = (array.copy() for array in sums)  # frees the spare room
        return Sums(row if rows is None else rows[row], day, sizes, column, weights)

    def heaviest(self, limit: int, rest: int) -> Sums:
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
    height: int,
    day: np.ndarray,
    days: int,
    starts: np.ndarray,
    column: np.ndarray,
    width: int,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Chains the groups together by row, and then each row's by day, and adds up each chain in dense scratch space.

    `row`, `day` and `column` must be under `height`, `days` and `width`.
    """
    kinds, groups, size = len(weights), 0, np.uint64(0)
    of_row, of_day, following = np.full(height, -1, np.int32), np.full(days, -1, np.int32), np.empty(len(row), np.int32)
    for group, each in enumerate(row):
        following[group], of_row[each] = of_row[each], group
    rows, dates, lengths = np.empty(len(row), np.int64), np.empty(len(row), np.int16), np.empty(len(row), np.int32)
    columns, totals = np.empty(len(column) + 1, np.int32), np.empty((kinds, len(column)), np.float32)
    seen, sums = np.zeros(width, np.uint8), np.zeros((kinds, width))
    for each in range(height):
        group, today, last_day = of_row[each], days, -1
        while group >= 0:
            today, last_day = min(today, day[group]), max(last_day, day[group])
            after, following[group], of_day[day[group]] = following[group], of_day[day[group]], group
            group = after
        for date in range(today, last_day + 1):
            first, group, of_day[date] = size, of_day[date], -1
            while group >= 0:
                for cell in range(np.uint64(starts[group]), np.uint64(starts[group + 1])):
                    met = columns[size] = np.uint32(column[cell])
                    size += np.uint64(1 - seen[met])
                    seen[met] = 1
                    for kind in range(kinds):
                        sums[kind, met] += weights[kind, cell]
                group = following[group]
            for kind in range(kinds):
                for i in range(first, size):
                    met = np.uint32(columns[i])
                    totals[kind, i], sums[kind, met], seen[met] = sums[kind, met], 0, 0
            if size > first:
                rows[groups], dates[groups], lengths[groups], groups = each, date, size - first, groups + 1
    return rows[:groups], dates[:groups], lengths[:groups], columns[:size], totals[:, :size]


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
