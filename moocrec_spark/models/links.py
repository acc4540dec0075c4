"""Scores courses through a matrix of course-to-course links, such as counts of what follows what."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from moocrec_spark.core.arrays import Sparse, offsets, strongest
from moocrec_spark.core.picks import largest_terms, product, product_at
from moocrec_spark.dataset.counts import Count
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.pairs import Pairs
from moocrec_spark.models.scores import Cause, Causes, Scores

LINKS_PER_COURSE = 100
"""A course keeps only its strongest links, which bounds the size of a matrix and the time to score with it."""
LINKING_COURSES = 30
"""Links are followed from at most this many of a learner's latest courses."""
SOON = 5
"""A course is taken "after" another when it is among the next this many."""
NEARBY = 20
"""Two courses are taken "together" when they are at most this many steps apart, which bounds a long history's pairs."""
SHARE_PRIOR = 2
_ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class Links:
    """Scores a course by the weighted mean strength of the links to it from the learner's courses."""

    strength: Sparse
    """(courses, courses): from the course taken to the course scored. For `rough`, as from `strongest_first`."""
    decay: float
    """A course's weight is multiplied by this for each step back in the history. With 0, only the last counts."""
    cause: Cause = Cause.NONE
    """What a link says, if it is given as a reason."""
    skip: int = 0
    """How many of the learner's latest courses are ignored."""

    def weights(self, learners: Histories) -> Sparse:
        """(learners, courses): the weight of each course taken. A row sums to one."""
        reach = LINKING_COURSES if self.decay else 1
        lengths, steps = (learners.lengths - self.skip).clip(0, reach), learners.steps_back - self.skip
        events = np.flatnonzero((steps >= 0) & (steps < reach))
        says = (self.decay ** np.arange(reach)).astype(np.float32)
        weights = says[steps[events]] / np.repeat(np.cumsum(says, dtype=float)[lengths - 1], lengths)
        cells = (weights.astype(np.float32), learners.course[events], offsets(lengths).astype(np.int32))
        return Sparse(cells, shape=(len(learners), learners.catalogue_size))

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return LinkScores(self, self.weights(learners))


class LinkScores(Scores):
    def __init__(self, links: Links, weights: Sparse) -> None:
        self.links, self.weights, self.cause = links, weights, Cause.NONE

    @cached_property
    def values(self) -> Sparse:  # type: ignore[override]
        """Computed on first use, since only a signal that proposes candidates needs every course's score."""
        return product(self.weights, self.links.strength)

    def rough(self, links: int) -> Scores:
        """Each of the learner's courses gets its weight's share of the `links`, and follows its strongest."""
        return Scores(product(self.weights, self.links.strength, np.ceil(self.weights.data * links)))

    def at(self, picks: np.ndarray) -> np.ndarray:
        return product_at(self.weights, self.links.strength, picks)

    def causes(self, picks: np.ndarray) -> Causes:
        """Cites the learner's course whose link adds most to each pick."""
        if self.links.cause == Cause.NONE:
            return super().causes(picks)
        return Causes.from_courses(self.links.cause, largest_terms(self.weights, self.links.strength, picks))


IN_COMMON = Count("in common", partial(Pairs.apart, nearest=1, farthest=NEARBY, both_ways=True))
"""How many learners took both courses."""


def row_shares(counts: Sparse, totals: np.ndarray, prior: float = SHARE_PRIOR) -> Sparse:
    """Each row's largest cells, as shares of its total. Adding `prior` to the total shrinks a share of few learners."""
    return strongest(Sparse(sparse.diags_array(1 / (totals + np.float32(prior))) @ counts), LINKS_PER_COURSE)


def nearest_rows(vectors: Sparse, wanted: np.ndarray | None = None) -> Sparse:
    """(rows, rows): each row's largest dot products with the others. Done in blocks, so that nothing is dense.

    Rows that are not in the mask `wanted` are left empty.
    """
    columns, rows = Sparse(vectors.T), vectors if wanted is None else Sparse(sparse.diags_array(wanted * 1.0) @ vectors)
    blocks = [
        strongest(rows[start : start + _ROWS_AT_ONCE] @ columns, LINKS_PER_COURSE + 1)
        for start in range(0, vectors.shape[0], _ROWS_AT_ONCE)
    ]
    return sparse.vstack(blocks, format="csr")
