"""Signals from courses that the same learners take, in any order."""

from functools import partial

import numpy as np

from moocrec_spark.core.arrays import Sparse, strongest
from moocrec_spark.core.top import popularity_order
from moocrec_spark.dataset.counts import Cells, Count
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.contract import Context, Signal
from moocrec_spark.models.links import LINKING_COURSES, LINKS_PER_COURSE, Links

EASE_COURSES = 1500
"""EASE inverts a dense matrix of this many courses squared, so it covers only the largest."""


def _gram_cells(largest: np.ndarray, learners: Histories) -> Cells:
    taken = learners.latest(LINKING_COURSES).matrix()[:, largest]
    gram = (taken.T @ taken).tocoo()
    return Cells(largest[gram.row], largest[gram.col], gram.data, np.zeros(gram.nnz))


def _gram(context: Context) -> Count:
    """How many learners have each pair of the largest courses among their latest."""
    return Count("gram", partial(_gram_cells, popularity_order(context.log.counts.learners)[:EASE_COURSES]))


def _ease(context: Context) -> Links:
    """EASE (Steck, 2019): the positive weights of a ridge regression of each course on all the others."""
    counts, summary = context.log.counted[_gram(context)].matrix, context.log.summary
    largest = popularity_order(counts.diagonal())[:EASE_COURSES]
    gram, penalty = counts[largest][:, largest].toarray(), 100 + (summary.learners - summary.new_learners) / 200
    inverse = np.linalg.inv(gram + np.eye(len(gram), dtype=np.float32) * penalty)
    weights = strongest(Sparse((-inverse / np.diag(inverse)).clip(min=0)), LINKS_PER_COURSE).tocoo()
    return Links(Sparse((weights.data, (largest[weights.row], largest[weights.col])), shape=counts.shape), decay=0.8)


TOGETHER = Signal(
    _ease,
    "EASE over their recent courses",
    floor=0.004,
    horizon="next",
    family="history",
    counts=lambda context: [_gram(context)],
)
