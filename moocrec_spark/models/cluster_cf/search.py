"""Nearest-neighbour search on an inverted index, so that only learners who share a dimension are compared."""

from typing import NamedTuple

import numpy as np

from moocrec_spark.core.arrays import Parts, Sparse, offsets, parts, ranges
from moocrec_spark.core.compiled import compiled
from moocrec_spark.core.top import keep

_PRECISION = 2**20
"""Similarities are rounded to multiples of 1 / this."""
_PLACES = 2**31
"""A candidate is packed as `rounded similarity * _PLACES + (_PLACES - 1 - index in the pool)`, which breaks ties."""
_BAND = 2**12
"""The width of a bin in the histogram of rounded similarities, which gives 256 bins from 0 to 1."""


class Index(NamedTuple):
    """An inverted index of the pool's similarity vectors, split by cluster."""

    postings: Parts
    """(clusters * dimensions, pool): row `cluster * dimensions + d` has the values of that cluster's learners in d."""
    courses: Parts
    """(pool, courses): what each learner took."""
    keys: np.ndarray
    """(pool,): the learners' keys, so that nobody becomes their own neighbour."""
    catalogue_size: int

    @staticmethod
    def build(
        vectors: Sparse, cluster: np.ndarray, clusters: int, courses: Sparse, keys: np.ndarray, cap: int
    ) -> Index:
        """Index `vectors`, (pool, dimensions), by each learner's `cluster`, (pool,).

        A `cap` above 0 truncates each posting list. Every list keeps its first learners, rather than a random few, so a
        learner who is found in one list is usually in the others too and gets an exact similarity.
        """
        cells, dimensions = vectors.tocoo(), vectors.shape[1]
        lists = Sparse(
            (cells.data, (cluster[cells.row] * dimensions + cells.col, cells.row)),
            shape=(clusters * dimensions, len(keys)),
        )
        lengths = np.diff(lists.indptr).clip(max=cap or None)
        _, kept = ranges(lists.indptr[:-1], lengths)
        capped = Sparse((lists.data[kept], lists.indices[kept], offsets(lengths)), shape=lists.shape)
        return Index(parts(capped), parts(courses), np.array(keys), courses.shape[1])


@compiled()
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
    """The `count` learners of the pool most similar to each query, among those above `threshold`.

    queries: (learners, dimensions), from `Similarity.vectors`.
    query_keys: (learners,).
    query_courses: (learners, courses). With `must_offer_new`, a neighbour must have a course outside these.
    searched: (learners, clusters searched), the clusters to look in.
    bounds: (terms + 1,), where the dimensions of each term of Cluster-CF Eq 8 start and end.
    shared_only: (terms,), whether a term's norms cover only the dimensions that both learners have.
    mixes: (mixes, terms), weightings of the terms. The cosines are computed once for all of them.

    Returns indices into the pool, padded with -1, and similarities. Both are (mixes, learners, count), best first.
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


@compiled()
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
    """Add one posting list's products with the query's value `own`, and return the new number of candidates `found`.

    Learners seen for the first time are appended to `met`. A `shared` term accumulates the dot product and both squared
    norms in `sums`; any other has unit vectors, and adds straight to `cosine`. Unsigned indices skip Numba's check for
    negative ones.
    """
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


@compiled()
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
    """The best `count` candidates, packed, of the learners `met`, whose similarities are `mixed`.

    A candidate needs a rounded similarity of at least `least`, and a course that is not `taken`. That check is slow, so
    a histogram finds a cut-off that about 1.5 * count candidates pass, and it is lowered only if too few of them
    qualify. `entries` is scratch space.
    """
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


@compiled()
def common_courses(
    own: Parts, neighbours: np.ndarray, pool_courses: Parts, picks: np.ndarray, courses: int
) -> np.ndarray:
    """Explain each pick by the learner's course that most often occurs with it in their neighbours' histories.

    `own` is (learners, courses), `neighbours` is (learners, neighbours) and `pool_courses` is (pool, courses). Returns
    that course, or -1 for none, in the shape of `picks`.
    """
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
    return because
