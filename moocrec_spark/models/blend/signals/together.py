"""Signals from courses that the same learners take, in any order."""

import numpy as np

from moocrec_spark.core.arrays import Sparse, strongest
from moocrec_spark.core.top import popularity_order
from moocrec_spark.models.contract import Context
from moocrec_spark.models.links import LINKING_COURSES, LINKS_PER_COURSE, Links

EASE_COURSES = 1500
"""EASE inverts a dense matrix of this many courses squared, so it covers only the largest."""


def together(context: Context) -> Links:
    """EASE (Steck, 2019): the positive weights of a ridge regression of each course on all the others."""
    sample = context.log.sample
    taken, size = sample.latest(LINKING_COURSES).matrix(), sample.catalogue_size
    largest = popularity_order(taken.sum(axis=0))[:EASE_COURSES]
    gram, penalty = (taken[:, largest].T @ taken[:, largest]).toarray(), 100 + len(sample) / 200
    inverse = np.linalg.inv(gram + np.eye(len(gram), dtype=np.float32) * penalty)
    weights = strongest(Sparse((-inverse / np.diag(inverse)).clip(min=0)), LINKS_PER_COURSE).tocoo()
    return Links(Sparse((weights.data, (largest[weights.row], largest[weights.col])), shape=(size, size)), decay=0.8)
