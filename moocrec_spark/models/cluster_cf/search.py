"""Nearest neighbours through an inverted index: a learner meets only those with whom they share something."""

from typing import NamedTuple

import numpy as np
from numba import njit

from moocrec_spark.core.arrays import Parts, Sparse, offsets, parts, ranges
from moocrec_spark.core.top import keep

# A similarity and a place in the pool share one integer, so that equal similarities fall in the pool's order.
_PRECISION = 2**20
_PLACES = 2**31
_BAND = 2**12


class Index(NamedTuple):
    """For each cluster and dimension, the learners of the pool who have it."""

    postings: Parts
    courses: Parts
    keys: np.ndarray
    catalogue_size: int

    @staticmethod
    def build(
        vectors: Sparse, cluster: np.ndarray, clusters: int, courses: Sparse, keys: np.ndarray, cap: int
    ) -> "Index":
        """With a `cap`, every list keeps its first learners, so those who are compared are mostly compared in full."""
        cells, dimensions = vectors.tocoo(), vectors.shape[1]
        lists = Sparse(
            (cells.data, (cluster[cells.row] * dimensions + cells.col, cells.row)),
            shape=(clusters * dimensions, len(keys)),
        )
        lengths = np.diff(lists.indptr).clip(max=cap or None)
        _, kept = ranges(lists.indptr[:-1], lengths)
        capped = Sparse((lists.data[kept], lists.indices[kept], offsets(lengths)), shape=lists.shape)
        return Index(parts(capped), parts(courses), np.array(keys), courses.shape[1])


@njit(cache=True, nogil=True)
def nearest(
    queries: Parts,
    query_keys: np.ndarray,
    query_courses: Parts,
    searched: np.ndarray,
    index: Index,
    bounds: np.ndarray,
    shared_only: np.ndarray,
    mixes: np.ndarray,
    count: int,
    threshold: float,
    must_offer_new: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Mixes by queries by rank: the most similar learners in the `searched` clusters (-1 for none), and similarities.

    Each row of `mixes` weighs the terms of Eq 8, whose cosines are computed once.
    """
    shape, pool = (len(mixes), len(query_keys), count), len(index.keys)
    neighbours, similarities = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    cosines, mixed = np.zeros((len(shared_only), pool), np.float32), np.empty(pool, np.float32)
    met, seen = np.empty(pool + 1, np.uint32), np.zeros(pool, np.uint8)
    sums = np.zeros((pool if shared_only.any() else 0, 3))
    taken = np.zeros(index.catalogue_size, np.bool_)
    least, entries = int(threshold * _PRECISION + 0.5) + 1, np.empty(pool + 1, np.int64)
    for query in range(len(query_keys)):
        found = 0
        for term, shared in enumerate(shared_only):
            for cell in range(queries[0][query], queries[0][query + 1]):
                dimension, own = queries[1][cell], queries[2][cell]
                if bounds[term] <= dimension < bounds[term + 1]:
                    for cluster in searched[query]:
                        row = cluster * bounds[-1] + dimension
                        found = _visit(index.postings, row, own, shared, cosines[term], sums, met, seen, found)
            if shared:
                for other in met[:found]:
                    if sums[other, 0] != 0:
                        cosines[term, other] = sums[other, 0] / np.sqrt(sums[other, 1] * sums[other, 2])
                    sums[other, 0] = sums[other, 1] = sums[other, 2] = 0

        own_courses = query_courses[1][query_courses[0][query] : query_courses[0][query + 1]]
        for course in own_courses:
            taken[course] = must_offer_new
        for mix in range(len(mixes)):
            mixed[:found] = 0
            for term, weight in enumerate(mixes[mix]):
                for i in range(found):
                    mixed[i] += weight * cosines[term, met[i]]
            best = _select(mixed[:found], met, least, count, index, query_keys[query], taken, entries)
            for rank, entry in enumerate(best):
                neighbours[mix, query, rank] = _PLACES - 1 - entry % _PLACES
                similarities[mix, query, rank] = entry // _PLACES / _PRECISION
        for course in own_courses:
            taken[course] = False
        for term in range(len(shared_only)):
            for other in met[:found]:
                cosines[term, other] = seen[other] = 0
    return neighbours, similarities


@njit(nogil=True)
def _visit(
    postings: Parts,
    row: int,
    own: float,
    shared: bool,
    cosine: np.ndarray,
    sums: np.ndarray,
    met: np.ndarray,
    seen: np.ndarray,
    found: int,
) -> int:
    """Add one dimension's products, and note who is met for the first time. Unsigned indices skip a sign check."""
    starts, members, values = postings
    for place in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        other, value = np.uint32(members[place]), values[place]
        met[np.uint32(found)] = other
        found += 1 - seen[other]
        seen[other] = 1
        if shared:
            sums[other, 0] += own * value
            sums[other, 1] += own * own
            sums[other, 2] += value * value
        else:
            cosine[other] += own * value
    return found


@njit(nogil=True)
def _select(
    mixed: np.ndarray,
    met: np.ndarray,
    least: int,
    count: int,
    index: Index,
    own_key: int,
    taken: np.ndarray,
    entries: np.ndarray,
) -> np.ndarray:
    """The best entries of those who have a course that is not `taken`. A histogram says how far down to look."""
    (starts, courses, _), keys = index.courses, index.keys
    levels, bands = np.empty(len(mixed), np.int32), np.zeros(_PRECISION // _BAND + 2, np.int32)
    for i in range(len(mixed)):
        levels[i] = np.int32(max(mixed[i] * np.float32(_PRECISION) + np.float32(0.5), np.float32(0)))
    for level in levels:
        bands[np.uint32(level) // np.uint32(_BAND)] += 1
    kept, size, band, wanted = np.zeros(count + 1, np.int64), 0, len(bands), count + count // 2
    while size < count and band:
        below, reached = band * _BAND, 0
        while band and reached < wanted:
            band -= 1
            reached += bands[band]
        lowest, end, wanted = max(band * _BAND, least), 0, 2 * wanted
        for i in range(len(levels)):
            entries[np.uint64(end)] = np.int64(levels[i]) * _PLACES + (_PLACES - 1 - np.int64(met[i]))
            end += (levels[i] >= lowest) & (levels[i] < below)
        for entry in entries[:end]:
            if entry > kept[count - 1]:
                other = _PLACES - 1 - entry % _PLACES
                place, stop = starts[other], starts[other + 1]
                while place < stop and taken[courses[place]]:
                    place += 1
                if place < stop and keys[other] != own_key:
                    size = keep(entry, kept, size)
    return kept[:size]


@njit(cache=True, nogil=True)
def common_courses(
    own: Parts, neighbours: np.ndarray, pool_courses: Parts, picks: np.ndarray, courses: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each pick, the learner's course that most of the neighbours who took the pick share, and how many do."""
    because, most = np.full(picks.shape, -1, np.int32), np.zeros(picks.shape, np.int32)
    pick_at, own_at = np.full(courses + 1, -1), np.full(courses, -1)  # a pick of -1 takes the spare place
    for row in range(len(picks)):
        if picks[row].max() < 0:
            continue
        history = own[1][own[0][row] : own[0][row + 1]]
        for i, course in enumerate(history):
            own_at[course] = i
        for i, course in enumerate(picks[row]):
            pick_at[course] = i
        support = np.zeros((picks.shape[1], len(history)), np.int32)
        for other in neighbours[row]:
            if other < 0:
                break
            theirs = pool_courses[1][pool_courses[0][other] : pool_courses[0][other + 1]]
            for picked in theirs:
                if pick_at[picked] >= 0:
                    for course in theirs:
                        if own_at[course] >= 0:
                            support[pick_at[picked], own_at[course]] += 1
        for i, picked in enumerate(picks[row]):
            for j, course in enumerate(history):
                if support[pick_at[picked], j] >= max(most[row, i], 1):
                    most[row, i], because[row, i] = support[pick_at[picked], j], course
        own_at[history] = -1
        pick_at[picks[row]] = -1
    return because, most
