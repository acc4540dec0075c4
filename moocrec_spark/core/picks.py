"""Products of score matrices, whole or at a few picked courses for each learner, without making them dense."""

import numpy as np
from scipy import sparse

from moocrec_spark.core.arrays import Parts, Sparse, parts
from moocrec_spark.core.compiled import compiled


def values_at(values: np.ndarray | Sparse, picks: np.ndarray) -> np.ndarray:
    """The (learners, k) entries of `values`, (learners, courses), at the columns in `picks`, (learners, k)."""
    if isinstance(values, np.ndarray):
        return np.take_along_axis(values, picks, axis=1)
    return product_at(sparse.eye_array(len(picks), dtype=np.float32, format="csr"), values, picks)


def product(left: Sparse, right: Sparse, reach: np.ndarray | None = None) -> Sparse:
    """`left @ right`, with each row's columns in no order. It makes one pass, where SciPy makes two.

    With `reach`, each stored cell of `left` multiplies only so many of the first cells in its row of `right`.
    """
    lengths = np.diff(right.indptr)[left.indices]
    lengths = (lengths if reach is None else np.minimum(lengths, reach)).astype(np.int32)
    room = min(int(lengths.sum()), left.shape[0] * right.shape[1])
    cells = _product(parts(left), parts(right), lengths, right.shape[1], room)
    return Sparse(cells, shape=(left.shape[0], right.shape[1]))


@compiled()
def _product(
    left: Parts, right: Parts, lengths: np.ndarray, width: int, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    found, met, ends = np.empty(room, np.float32), np.empty(room + 1, np.int32), np.zeros(len(left[0]), np.int32)
    sums, seen, size = np.zeros(width, np.float32), np.zeros(width, np.uint8), np.uint64(0)
    starts, columns, values = right
    for row in range(len(ends) - 1):
        for link in range(left[0][row], left[0][row + 1]):
            middle, weight = left[1][link], left[2][link]
            for cell in range(np.uint64(starts[middle]), np.uint64(starts[middle] + lengths[link])):
                column = met[size] = np.uint32(columns[cell])
                size += np.uint64(1 - seen[column])
                seen[column] = 1
                sums[column] += weight * values[cell]
        for cell in range(np.uint64(ends[row]), size):
            column = np.uint32(met[cell])
            found[cell], sums[column], seen[column] = sums[column], 0, 0
        ends[row + 1] = size
    return found[:size], met[:size], ends


def largest_terms(left: Sparse, right: Sparse, picks: np.ndarray) -> np.ndarray:
    """For each entry of `product_at`, the column of `left` whose term adds most to it, or -1 if none adds anything."""
    return _largest_terms(parts(left), parts(right), right.shape[1], np.require(picks, np.int32, ["C", "W"]))


@compiled()
def _largest_terms(left: Parts, right: Parts, width: int, picks: np.ndarray) -> np.ndarray:
    found, largest = np.full(picks.shape, -1, np.int32), np.zeros(picks.shape, np.float32)
    (starts, columns, values), place = right, np.full(width + 1, -1, np.int32)  # a pick of -1 takes the spare place
    for row in range(len(picks)):
        asked = False
        for i, course in enumerate(picks[row]):
            place[course], asked = i, asked or course >= 0
        for link in range(left[0][row], left[0][row + 1] if asked else 0):
            middle, weight = left[1][link], left[2][link]
            for cell in range(np.uint64(starts[middle]), np.uint64(starts[middle + 1])):
                i = place[np.uint32(columns[cell])]
                if i >= 0 and weight * values[cell] > 0 and weight * values[cell] >= largest[row, i]:
                    found[row, i], largest[row, i] = middle, weight * values[cell]
        for course in picks[row]:
            place[course] = -1
    return found


def product_at(left: Sparse, right: Sparse, picks: np.ndarray) -> np.ndarray:
    """`values_at(left @ right, picks)` without forming the product.

    `left` is (learners, n) and `right` is (n, courses). `picks` and the result are (learners, k).
    """
    return _product_at(parts(left), parts(right), right.shape[1], np.require(picks, np.int32, ["C", "W"]))


@compiled()
def _product_at(left: Parts, right: Parts, width: int, picks: np.ndarray) -> np.ndarray:
    """Accumulate one row of the product at a time. Only picked columns are read, so only they are zeroed."""
    found, sums = np.empty(picks.shape, np.float32), np.zeros(width, np.float32)
    starts, columns, values = right
    for row in range(len(picks)):
        for column in picks[row]:
            sums[column] = 0
        for link in range(left[0][row], left[0][row + 1]):
            middle, weight = left[1][link], left[2][link]
            for cell in range(np.uint64(starts[middle]), np.uint64(starts[middle + 1])):
                sums[np.uint32(columns[cell])] += weight * values[cell]
        for i, column in enumerate(picks[row]):
            found[row, i] = sums[column]
    return found


@compiled(fastmath=True)
def dots_at(left: np.ndarray, right: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """`values_at(left @ right.T, picks)` for dense matrices, (learners, n) and (courses, n), without the product."""
    found = np.empty(picks.shape, np.float32)
    for row in range(len(picks)):
        for i, course in enumerate(picks[row]):
            own, other, total = left[row], right[course], np.float32(0)
            for j in range(len(own)):
                total += own[j] * other[j]
            found[row, i] = total
    return found
