"""Cuts a list from a learner's scores."""

import numpy as np

from moocrec_spark.core.arrays import Sparse
from moocrec_spark.core.top import best
from moocrec_spark.dataset.eligibility import Eligibility


def select(values: np.ndarray | Sparse, allowed: np.ndarray, eligibility: Eligibility, count: int) -> np.ndarray:
    """(learners, count): the best allowed courses, at most `rules.per_subject` of a subject; -1 where a list ends."""
    cap, subjects = eligibility.settings.per_subject, eligibility.subjects
    if not cap:
        return best(values, allowed, eligibility.order, count)
    picks, allowed, rows = np.full((len(allowed), count), -1, np.int32), allowed.copy(), np.arange(len(allowed))
    used = np.zeros((len(allowed), subjects.shape[1]))
    for rank in range(count):
        picks[:, rank] = pick = best(values, allowed, eligibility.order, 1)[:, 0]
        allowed[rows, pick] = False  # a -1 means that nothing was allowed anyway
        used += subjects[pick].toarray()
        allowed[(Sparse(used >= cap) @ subjects.T).nonzero()] = False
    return picks
