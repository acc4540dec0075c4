"""The values of a block of scores at some picked courses, without making anything dense."""

import numpy as np
from numba import njit
from scipy import sparse

from moocrec_spark.core.arrays import Parts, Sparse, parts


def values_at(values: np.ndarray | Sparse, picks: np.ndarray) -> np.ndarray:
    """Each row's values in the picked columns."""
    if isinstance(values, np.ndarray):
        return np.take_along_axis(values, picks, axis=1)
    return product_at(sparse.eye_array(len(picks), dtype=np.float32, format="csr"), values, picks)


def product_at(left: Sparse, right: Sparse, picks: np.ndarray) -> np.ndarray:
    """`values_at` of the product of two matrices."""
    return _product_at(parts(left), parts(right), right.shape[1], np.require(picks, np.int32, ["C", "W"]))


@njit(cache=True, nogil=True)
def _product_at(left: Parts, right: Parts, width: int, picks: np.ndarray) -> np.ndarray:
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
