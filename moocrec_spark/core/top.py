"""The best allowed courses of each learner. Tie-breaking and filling up happen here and nowhere else."""

import numpy as np
from numba import njit

from moocrec_spark.core.arrays import Parts, Sparse, parts

BLOCK_CELLS = 16_000_000
"""Learners are scored in blocks of about this many learner-course cells."""
_STRIDE = 64
_LAST = 2**32 - 1
_ONE = np.uint64(1)  # unsigned indices skip a sign check


def block_size(courses: int) -> int:
    return int(np.clip(BLOCK_CELLS // courses, 256, 2048))


def popularity_order(learners: np.ndarray) -> np.ndarray:
    """Courses, the most taken first. Equals stay in the catalogue's order, which is a hash."""
    return np.argsort(-learners, kind="stable")


def best(values: np.ndarray | Sparse, allowed: np.ndarray, order: np.ndarray, count: int) -> np.ndarray:
    """Learners by rank, -1 where too few are allowed. Ties, and courses with no evidence, follow `order`."""
    standing = np.empty_like(order)
    standing[order] = np.arange(len(order))
    if isinstance(values, np.ndarray):
        starts, columns = np.arange(len(values) + 1) * len(order), np.arange(len(order), dtype=np.int32)
        data = np.require(values, np.float32, ["C", "W"]).ravel()
        return _best((starts, columns, data), True, allowed, order, standing, count)
    return _best(parts(values), False, allowed, order, standing, count)


@njit(cache=True, nogil=True)
def _best(
    values: Parts, dense: bool, allowed: np.ndarray, order: np.ndarray, standing: np.ndarray, count: int
) -> np.ndarray:
    """The rows of a `dense` matrix share one list of columns. Positive floats are in the same order as their bits."""
    starts, columns, bits = values[0], values[1], values[2].view(np.int32)
    picks, picked_in = np.full((len(allowed), count), -1, np.int32), np.full(len(order), -1, np.int32)
    kept = np.empty(count + 1, np.int64)
    for row in range(len(allowed)):
        scores, open_to, chosen = bits[starts[row] : starts[row + 1]], allowed[row], picks[row]
        courses = columns if dense else columns[starts[row] : starts[row + 1]]
        size, floor = 0, np.int32(1)
        for start in range(0, len(scores), _STRIDE):
            # Counting is vectorised where a branch is not, and nearly every stride has nothing to offer.
            stride, reaching = scores[start : start + _STRIDE], np.int32(0)
            for i in range(len(stride)):
                reaching += np.int32(stride[i] >= floor)
            for i in range(len(stride) if reaching else 0):
                if stride[i] < floor or not open_to[courses[start + i]]:
                    continue
                size = keep((np.int64(stride[i]) << 32) + _LAST - standing[courses[start + i]], kept, size)
                floor = np.int32(kept[count - 1] >> 32) if size == count else floor
        for place in range(size):
            chosen[place] = order[_LAST - (kept[place] & _LAST)]
            picked_in[chosen[place]] = row
        for course in order:
            if size == count:
                break
            if open_to[course] and picked_in[course] != row:
                chosen[size], size = course, size + 1
    return picks


@njit(inline="always")
def keep(entry: int, kept: np.ndarray, size: int) -> int:
    """Insert into the first `size` of `kept`, largest first, and return the new size. The last place is spare."""
    place = np.uint64(size)
    while place and kept[place - _ONE] < entry:
        kept[place] = kept[place - _ONE]
        place -= _ONE
    kept[place] = entry
    return min(size + 1, len(kept) - 1)
