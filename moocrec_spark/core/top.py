"""Top-k selection. This is the only place where ties are broken and short lists are filled up."""

import numpy as np

from moocrec_spark.core.arrays import Parts, Sparse, parts
from moocrec_spark.core.compiled import compiled

BLOCK_CELLS = 25_000_000
"""Learners are scored in blocks of about this many learner-course cells."""
_LANES = 32
_LAST = 2**32 - 1
"""The low 32 bits of a packed entry hold `_LAST - tie_rank`, so that the earlier of two tied courses sorts higher."""
_ONE = np.uint64(1)  # unsigned indices skip a sign check


def block_size(courses: int) -> int:
    """How many learners to score at once, for a catalogue of this many courses."""
    return int(np.clip(BLOCK_CELLS // courses, 256, 2500))


def popularity_order(learners: np.ndarray) -> np.ndarray:
    """Course numbers, most taken first, from each course's count of `learners`, (courses,).

    Ties keep the catalogue's order, which is that of a hash of the ids.
    """
    return np.argsort(-learners, kind="stable")


def best(
    values: np.ndarray | Sparse, allowed: np.ndarray, order: np.ndarray, count: int, but: np.ndarray | None = None
) -> np.ndarray:
    """Each learner's `count` highest-scoring allowed courses, (learners, count), padded with -1 if too few are allowed.

    `values` holds the scores and `allowed` is a boolean mask; both are (learners, courses). Only positive scores count.
    `order`, (courses,), lists every course by priority: it breaks ties, and fills up a list that has too few positive
    scores. `but`, (learners, any), has further courses to leave out, or -1.
    """
    tie_rank, but = np.empty_like(order), np.zeros((len(allowed), 0), np.int32) if but is None else but
    tie_rank[order] = np.arange(len(order))
    if isinstance(values, np.ndarray):
        starts, columns = np.arange(len(values) + 1) * len(order), np.arange(len(order), dtype=np.int32)
        data = np.require(values, np.float32, ["C", "W"]).ravel()
        return _best((starts, columns, data), True, allowed, but, order, tie_rank, count)
    return _best(parts(values), False, allowed, but, order, tie_rank, count)


@compiled()
def _best(
    values: Parts,
    dense: bool,
    allowed: np.ndarray,
    but: np.ndarray,
    order: np.ndarray,
    tie_rank: np.ndarray,
    count: int,
) -> np.ndarray:
    """The kernel of `best`. With `dense`, every row of `values` shares one list of columns.

    Positive floats sort like their bit patterns, so a score and its tie rank are packed into one int64 and compared at
    once. `floor` is the lowest score that can still enter the list.
    """
    starts, columns, bits = values[0], values[1], values[2].view(np.int32)
    picks, unused = np.full((len(allowed), count), -1, np.int32), np.ones(len(order) + 1, np.bool_)  # -1 takes the last
    kept, open_scores = np.empty(count + 1, np.int64), np.empty(len(order), np.int32)
    lanes, reaching = np.empty(_LANES * (1 + 3 * count // (2 * _LANES)), np.int32), np.empty(len(order) + 1, np.uint32)
    for row in range(len(allowed)):
        given, eligible, chosen = bits[starts[row] : starts[row + 1]], allowed[row], picks[row]
        courses, scores = columns if dense else columns[starts[row] : starts[row + 1]], open_scores[: len(given)]
        for course in but[row]:
            unused[course] = False
        if dense:
            for i in range(len(given)):
                scores[i] = given[i] * (eligible[i] & unused[i])
        else:
            for i in range(len(given)):
                scores[i] = given[i] * (eligible[np.uint32(courses[i])] & unused[np.uint32(courses[i])])
        size, found, floor = 0, np.uint64(0), _floor(scores, lanes, count) if len(scores) > count else np.int32(1)
        for i in range(len(scores)):
            reaching[found] = i
            found += np.uint64(scores[i] >= floor)
        for i in reaching[:found]:
            if scores[i] >= floor:
                size = keep((np.int64(scores[i]) << 32) + _LAST - tie_rank[courses[i]], kept, size)
                floor = np.int32(kept[count - 1] >> 32) if size == count else floor
        for place in range(size):
            chosen[place] = order[_LAST - (kept[place] & _LAST)]
            unused[chosen[place]] = False
        for course in order:
            if size == count:
                break
            if eligible[course] and unused[course]:
                chosen[size], size = course, size + 1
        for used in (but[row], chosen):
            for course in used:
                unused[course] = True
    return picks


@compiled()
def _floor(scores: np.ndarray, lanes: np.ndarray, count: int) -> np.int32:
    """A positive score that the `count` highest all reach, and few others do. `lanes` is scratch space.

    The scores are dealt into lanes, and it is the `count`th highest of the lanes' maxima. That takes only vectorised
    loops, where sorting would guess wrong at most of its branches.
    """
    lanes[:], floor = 0, np.int32(1)
    for start in range(0, len(scores), len(lanes)):
        dealt = scores[start : start + len(lanes)]
        for i in range(len(dealt)):
            lanes[i] = max(lanes[i], dealt[i])
    for lane in lanes:
        reaching = np.int32(0)
        for i in range(len(lanes)):
            reaching = np.int32(reaching + (lanes[i] >= lane))
        floor = max(floor, lane if reaching >= count else np.int32(0))
    return floor


@compiled(inline="always")
def keep(entry: int, kept: np.ndarray, size: int) -> int:
    """Insert `entry` into `kept[:size]`, which is sorted largest first, and return the new size.

    `kept` has room for k + 1 entries: once it holds k, the smallest is pushed into the last slot and ignored.
    """
    place = np.uint64(size)
    while place and kept[place - _ONE] < entry:
        kept[place] = kept[place - _ONE]
        place -= _ONE
    kept[place] = entry
    return min(size + 1, len(kept) - 1)
