"""Read a score matrix at a few picked courses for each learner, without making it dense."""

import numpy as np
from scipy import sparse

from moocrec_spark.core.arrays import Parts, Sparse, parts
from moocrec_spark.core.compiled import compiled


def values_at(values: np.ndarray | Sparse, picks: np.ndarray) -> np.ndarray:
    """The (learners, k) entries of `values`, (learners, courses), at the columns in `picks`, (learners, k)."""
    if isinstance(values, np.ndarray):
        return np.take_along_axis(values, picks, axis=1)
    return product_at(sparse.eye_array(len(picks), dtype=np.float32, format="csr"), values, picks)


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
