"""Signals from the order in which learners take courses."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from moocrec_spark.core.arrays import Sparse, strongest, with_values
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.contract import Context
from moocrec_spark.models.links import LINKS_PER_COURSE, SOON, Links, follow_counts
from moocrec_spark.models.popularity import Popularity
from moocrec_spark.models.scores import Cause, Scores

FADING = [1, 0.6, 0.4, 0.3, 0.2]
"""The weight of a course that is taken 1, 2, ... steps after another."""
PRIOR = 2
"""Added to the denominator of a share, so that a share of few learners counts for less."""


def next_course(context: Context) -> Links:
    """How often the course came straight after the learner's last one."""
    return _shares(context, follow_counts(context.log.sample, [1]), decay=0)


def passed_over(context: Context) -> Links:
    """How often the course came straight after the learner's earlier courses, where they took something else."""
    return replace(next_course(context), decay=1, skip=1)


def soon_after(context: Context) -> Links:
    """How often the course came within a few steps after the learner's recent ones."""
    return _shares(context, follow_counts(context.log.sample, FADING), decay=0.6)


def before(context: Context) -> Links:
    """How often the course came within a few steps before the learner's recent ones."""
    return _shares(context, Sparse(follow_counts(context.log.sample, FADING).T), decay=0.6)


def in_order(context: Context) -> Links:
    """From -1 to 1: how much more often the course comes after the learner's recent ones than before them."""
    following = follow_counts(context.log.sample, [1] * SOON)
    both = strongest(Sparse(following + following.T), LINKS_PER_COURSE)
    return Links(Sparse((following - following.T).multiply(with_values(both, 1 / (both.data + PRIOR)))), decay=0.8)


def endings(context: Context) -> Popularity:
    """Of those who came to the course from another, the share who have taken nothing since. The prior is 1 in 5."""
    sample = context.log.sample
    later = sample.position > 0
    ends, reached = (
        np.bincount(sample.course[kept], minlength=sample.catalogue_size)
        for kept in (later & (sample.steps_back == 0), later)
    )
    return Popularity((ends + 1) / (reached + 5), Cause.NONE)


def after_the_last_two(context: Context) -> "Sequels":
    """How often the course came straight after the learner's last two, in that order."""
    sample = context.log.sample
    third = np.flatnonzero(sample.position >= 2)
    pairs, rows = np.unique(_pair_keys(sample, third - 1), return_inverse=True)
    counts = Sparse((np.ones(len(third)), (rows, sample.course[third])), (len(pairs) + 1, sample.catalogue_size))
    return Sequels(np.append(pairs, sample.catalogue_size**2), _row_shares(counts))


@dataclass(frozen=True)
class Sequels:
    """Scores a learner by the row of their last two courses."""

    pairs: np.ndarray
    """Sorted keys `first * courses + second` of the course pairs seen, with a final sentinel for unseen pairs."""
    shares: Sparse
    """(pairs, courses)."""

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        keys, has_pair = np.full(len(learners), -1), learners.lengths >= 2
        keys[has_pair] = _pair_keys(learners, learners.starts[1:][has_pair] - 1)
        rows = np.searchsorted(self.pairs, keys)
        return Scores(self.shares[np.where(self.pairs[rows] == keys, rows, -1)])


def _pair_keys(learners: Histories, events: np.ndarray) -> np.ndarray:
    return learners.course[events - 1].astype(np.int64) * learners.catalogue_size + learners.course[events]


def _row_shares(counts: Sparse) -> Sparse:
    return strongest(Sparse(sparse.diags_array(1 / (counts.sum(axis=1) + PRIOR)) @ counts), LINKS_PER_COURSE)


def _shares(context: Context, counts: Sparse, decay: float) -> Links:
    """Links of each row's shares. A link may be a reason if enough learners took the two courses in that order."""
    strength = _row_shares(counts)
    supported = follow_counts(context.log.sample, [1] * SOON) >= context.config.reasons.min_learners
    return Links(strength, decay, Cause.HISTORY, Sparse(strength.multiply(supported)))
