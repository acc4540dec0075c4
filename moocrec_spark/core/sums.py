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
        (row, rows), days = pd.factorize(self.row), int(self.day.max()) + 1
        group, keys = pd.factorize(row * days + self.day)
        sizes, column, weights = _added_up(
            np.repeat(group, self.sizes), len(keys), self.column, np.ascontiguousarray(self.weights, float)
        )
        return Sums(rows[keys // days], (keys % days).astype(np.int16), sizes, column, weights)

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
        return Sums(self.row, self.day, *_heaviest(offsets(self.sizes), self.column, self.weights, most, rest))


@compiled()
def _added_up(
    group: np.ndarray, groups: int, column: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort by group, and then each group's columns are added up in a dense table."""
    ends, order = np.zeros(groups + 1, np.int64), np.empty(len(group), np.int64)
    for each in group:
        ends[each + 1] += 1
    ends = np.cumsum(ends)
    for cell, each in enumerate(group):
        order[ends[each]] = cell
        ends[each] += 1
    sizes, place = np.empty(groups, np.int32), np.full(column.max() + 1, -1, np.int64)
    columns, target, size, start = np.empty(len(group), np.int32), np.empty(len(group), np.int64), 0, 0
    for each in range(groups):
        first = size
        for cell in order[start : ends[each]]:
            if place[column[cell]] < first:
                place[column[cell]], columns[size] = size, column[cell]
                size += 1
            target[cell] = place[column[cell]]
        sizes[each], start = size - first, ends[each]
    sums = np.zeros((len(weights), size))
    for kind in range(len(weights)):
        for cell in range(len(group)):
            sums[kind, target[cell]] += weights[kind, cell]
    return sizes, columns[:size].copy(), sums


@compiled()
def _heaviest(
    starts: np.ndarray, column: np.ndarray, weights: np.ndarray, most: int, rest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `most` heaviest cells of each group, the lower column first among equals, and one more for the others."""
    lengths = starts[1:] - starts[:-1]
    sizes = np.minimum(lengths, most + 1).astype(np.int32)
    columns, kept, size = np.empty(sizes.sum(), np.int32), np.zeros((len(weights), sizes.sum())), 0
    for group, length in enumerate(lengths):
        cells = slice(starts[group], starts[group + 1])
        merit = (weights[0, cells].astype(np.float32).view(np.int32).astype(np.int64) << 31) - column[cells]
        least = np.partition(merit, length - most)[length - most] if length > most else merit.min()
        last = size + sizes[group] - 1
        columns[last] = rest
        for cell in range(length):
            place = size if merit[cell] >= least else last
            for kind in range(len(weights)):
                kept[kind, place] += weights[kind, starts[group] + cell]
            if merit[cell] >= least:
                columns[size] = column[starts[group] + cell]
                size += 1
        size = last + 1
    return sizes, columns, kept


@compiled()
def row_sums(
    spans: np.ndarray,
    day: np.ndarray,
    starts: np.ndarray,
    column: np.ndarray,
    weight: np.ndarray,
    decay: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The CSR arrays and the totals of some rows, over the days that have a factor in `decay`.

    `spans`, (rows, 2), has each row's first group and the one after its last, and a row's groups are in the order of
    their `day`. A column of `width` counts only in the total.
    """
    room = np.minimum(starts[spans[:, 1]] - starts[spans[:, 0]], width).sum()
    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    ends, totals, size = np.zeros(len(spans) + 1, np.int32), np.zeros(len(spans), np.float32), 0
    sums, met_in, met = np.zeros(width + 1), np.full(width + 1, -1), np.empty(width + 1, np.int32)
    for i in range(len(spans)):
        found, total = 0, 0.0
        for group in range(spans[i, 0], spans[i, 1]):
            if day[group] >= len(decay):
                break
            for cell in range(starts[group], starts[group + 1]):
                if met_in[column[cell]] != i:
                    met_in[column[cell]], sums[column[cell]], met[found] = i, 0.0, column[cell]
                    found += 1
                sums[column[cell]] += weight[cell] * decay[day[group]]
                total += weight[cell] * decay[day[group]]
        if found:
            for each in np.sort(met[:found]):
                if each < width and abs(sums[each]) > 1e-20:  # less would end as slow, subnormal floats
                    values[size], columns[size] = sums[each], each
                    size += 1
        ends[i + 1], totals[i] = size, total
    return values[:size], columns[:size], ends, totals
