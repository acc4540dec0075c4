"""Cheap course-to-course signals, counted in the log's bounded sample or read from the catalogue."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from moocrec_spark.core.arrays import Sparse, indicator, ranges, strongest, unit_rows, with_values
from moocrec_spark.core.picks import product_at
from moocrec_spark.core.top import popularity_order
from moocrec_spark.dataset.catalogue import Catalogue, vocabulary
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.scores import Cause, Causes, Scores

LINKS_PER_COURSE = 100
LINKING_COURSES = 30
"""Only a learner's latest courses link to others."""
SOON = 5
"""A course is taken "after" another when it is among the next this many."""
EASE_COURSES = 1500
MAX_COURSES_PER_TERM = 2000
_ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class Links:
    """Scores a course by the links to it from the learner's courses."""

    strength: Sparse
    decay: float
    """Each step back in the history multiplies a course's say by this."""
    cause: Cause = Cause.NONE
    citable: Sparse | None = None
    """The links that rest on enough learners, or on none, to be given as a reason."""
    skip: int = 0
    """How many of the latest courses have no say."""

    def says(self, learners: Histories) -> Sparse:
        heard = learners.first((learners.lengths - self.skip).clip(min=0)) if self.skip else learners
        recent = heard.latest(LINKING_COURSES if self.decay else 1)
        return unit_rows(recent.matrix(self.decay**recent.steps_back), 1)

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return LinkScores(self, self.says(learners))


class LinkScores(Scores):
    def __init__(self, links: Links, says: Sparse) -> None:
        self.links, self.says, self.cause = links, says, Cause.NONE

    @cached_property
    def values(self) -> Sparse:  # type: ignore[override]
        """Only a signal that proposes candidates needs them all."""
        return self.says @ self.links.strength

    def at(self, picks: np.ndarray) -> np.ndarray:
        return product_at(self.says, self.links.strength, picks)

    def causes(self, picks: np.ndarray) -> Causes:
        """The learner's course that adds most to each pick."""
        if self.links.citable is None:
            return super().causes(picks)
        says, because = self.says, np.full(picks.shape, -1, np.int32)
        row, pick = np.nonzero((picks >= 0) & (self.at(picks) > 0))
        if len(row):
            lengths = np.diff(says.indptr)[row]
            pair, cell = ranges(says.indptr[row], lengths)
            added = says.data[cell] * self.links.citable[says.indices[cell], picks[row, pick][pair]]
            top = (added > 0) & (added == np.maximum.reduceat(added, np.cumsum(lengths) - lengths)[pair])
            because[row[pair[top]], pick[pair[top]]] = says.indices[cell[top]]
        return Causes.from_courses(self.links.cause, because)


@dataclass(frozen=True)
class Sequels:
    """Scores a course by how often it came straight after the learner's last two."""

    pairs: np.ndarray
    """The sorted codes of the pairs that something followed, and then one that is no pair's."""
    shares: Sparse

    @staticmethod
    def count(sample: Histories) -> "Sequels":
        third = np.flatnonzero(sample.position >= 2)
        pairs, rows = np.unique(_pair_codes(sample, third - 1), return_inverse=True)
        counts = Sparse((np.ones(len(third)), (rows, sample.course[third])), (len(pairs) + 1, sample.catalogue_size))
        return Sequels(np.append(pairs, sample.catalogue_size**2), transitions(counts))

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        codes, has_pair = np.full(len(learners), -1), learners.lengths >= 2
        codes[has_pair] = _pair_codes(learners, learners.starts[1:][has_pair] - 1)
        rows = np.searchsorted(self.pairs, codes)
        return Scores(self.shares[np.where(self.pairs[rows] == codes, rows, -1)])


def _pair_codes(learners: Histories, events: np.ndarray) -> np.ndarray:
    return learners.course[events - 1].astype(np.int64) * learners.catalogue_size + learners.course[events]


def precedence(following: Sparse) -> Sparse:
    """From -1 to 1: how much more often the second course comes after the first than before it."""
    together = strongest(Sparse(following + following.T), LINKS_PER_COURSE)
    return Sparse((following - following.T).multiply(with_values(together, 1 / (together.data + 2))))


def ease(sample: Histories) -> Sparse:
    """EASE among the largest courses: the ridge regression of each on all the others."""
    taken, size = sample.latest(LINKING_COURSES).matrix(), sample.catalogue_size
    largest = popularity_order(taken.sum(axis=0))[:EASE_COURSES]
    gram = (taken[:, largest].T @ taken[:, largest]).toarray()
    inverse = np.linalg.inv(gram + np.eye(len(gram), dtype=np.float32) * (100 + len(sample) / 200))
    weights = strongest(Sparse((-inverse / np.diag(inverse)).clip(min=0)), LINKS_PER_COURSE).tocoo()
    return Sparse((weights.data, (largest[weights.row], largest[weights.col])), shape=(size, size))


def ending_shares(sample: Histories) -> np.ndarray:
    """How often each course is where a history stands now, among those who came to it from another."""
    later = sample.position > 0
    ends, reached = (
        np.bincount(sample.course[kept], minlength=sample.catalogue_size)
        for kept in (later & (sample.steps_back == 0), later)
    )
    return (ends + 1) / (reached + 5)


def follow_counts(sample: Histories, weights: list[float]) -> Sparse:
    """Courses by courses: how many learners took the second 1, 2, ... steps after the first, with these weights."""
    size = sample.catalogue_size
    counts = Sparse((size, size), dtype=np.float32)
    for step, weight in enumerate(weights, start=1):
        first = np.flatnonzero(sample.steps_back >= step)
        pairs = (sample.course[first], sample.course[first + step])
        counts = counts + Sparse((np.full(len(first), weight, np.float32), pairs), shape=(size, size))
    return counts


def transitions(counts: Sparse) -> Sparse:
    """Each row as shares, shrunk where it rests on few learners."""
    return strongest(Sparse(sparse.diags_array(1 / (counts.sum(axis=1) + 2)) @ counts), LINKS_PER_COURSE)


@lru_cache(maxsize=1)  # training and scoring ask for the same catalogue's
def content_similarity(catalogue: Catalogue) -> Sparse:
    """The cosine of two courses' traits and title words, the rarer ones counting more."""
    terms = indicator(catalogue.content_terms, vocabulary(catalogue.content_terms))
    courses = terms.sum(axis=0)
    rarity = np.log(len(catalogue) / courses) * (courses <= MAX_COURSES_PER_TERM)
    weighted = with_values(terms, rarity[terms.indices]).copy()
    weighted.eliminate_zeros()
    return nearest_rows(unit_rows(weighted, 2))


def nearest_rows(vectors: Sparse) -> Sparse:
    """The largest dot products of each row with the others, a block at a time so that nothing is dense."""
    columns = Sparse(vectors.T)
    blocks = [
        strongest(vectors[start : start + _ROWS_AT_ONCE] @ columns, LINKS_PER_COURSE + 1)
        for start in range(0, vectors.shape[0], _ROWS_AT_ONCE)
    ]
    return sparse.vstack(blocks, format="csr")
