"""What may truthfully be said about a course, whatever a model thinks: the claims that the log bears out."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import gammainc

from moocrec_spark.core.arrays import Sparse, cell_rows, indicator, shared_column, strongest, with_values
from moocrec_spark.dataset.counts import Count, Counted
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.pairs import Pairs
from moocrec_spark.models.contract import Context
from moocrec_spark.models.links import IN_COMMON, SOON
from moocrec_spark.models.popularity import TRENDING, recent_count
from moocrec_spark.models.sodnn.fields import MAX_EMBEDDED, common_values

LEAST_LIFT = 1.5
"""A course must be this many times as common among some learners as in the whole log, for that to be a reason."""
FALSE_CLAIMS = 0.01
"""On random histories, about this share of the courses would have any claim made of them."""
FIRST_COURSES = 3
CLAIMS_PER_COURSE = 200
SIMILAR_TITLES = 0.5
"""Without a subject in common, the titles' cosine must reach this."""
LATELY = 30
"""The half-life, in days, with which the learners behind a trend are counted."""


def _after(steps: int, learners: Histories) -> Pairs:
    """Simultaneous courses make no pair, since they are in the order of a hash."""
    event, at_a_new_time = np.arange(len(learners.time)), np.diff(learners.time, prepend=np.nan) != 0
    return Pairs.apart(learners, 1, steps).before(np.maximum.accumulate(event * at_a_new_time))


AFTER, STRAIGHT_AFTER = Count("after", partial(_after, SOON)), Count("straight after", partial(_after, 1))


def claim_counts(context: Context) -> set[Count]:
    """The counts that `Claims.build` and the table of next courses read."""
    return {AFTER, STRAIGHT_AFTER, IN_COMMON, _trend(context), recent_count(context, LATELY)}


@dataclass(frozen=True)
class Claims:
    often_after: Sparse
    """(courses, courses): how many took the second soon after the first, where that is notable."""
    related: Sparse
    """(courses, courses): how many took both, where that or `often_after` is notable."""
    jobs: list[str]
    popular_in_job: Sparse
    """(courses, jobs)."""
    popular_at_first: np.ndarray
    popular: np.ndarray
    trending: np.ndarray
    untaken: np.ndarray
    """These four are masks of shape (courses,)."""
    subject_names: list[str]
    subjects: Sparse
    title_words: Sparse
    """(courses, words): unit rows of the words that say what a course is about, the rarer ones counting more."""

    @staticmethod
    def build(context: Context) -> Claims:
        log, least = context.log, context.config.reasons.min_learners
        sample, learners = log.sample, log.counts.learners
        jobs = common_values(sample.column("job"), least, MAX_EMBEDDED)
        by_job = Sparse(indicator(sample.column("job"), jobs).T @ sample.matrix())
        after, together = (_notable_pairs(log.counted[count], least) for count in (AFTER, IN_COMMON))
        return Claims(
            after,
            Sparse(together.maximum(after)),
            jobs,
            Sparse(_notable(by_job, by_job.sum(axis=1), learners / learners.sum(), least).T),
            _large(np.bincount(sample.first(FIRST_COURSES).course, minlength=len(learners)), least),
            _large(learners, least),
            _trending(context),
            learners == 0,
            *log.catalogue.trait("subject"),
            log.catalogue.title_vectors,
        )

    @cached_property
    def named_subjects(self) -> Sparse:
        """`subjects` without those that are only a number, which would mean nothing to a learner."""
        named = np.array([not name.isdigit() for name in self.subject_names], np.float32)
        return with_values(self.subjects, named[self.subjects.indices])

    @cached_property
    def first_subject(self) -> np.ndarray:
        """(courses,): one of each course's `named_subjects`, or -1."""
        return shared_column(self.named_subjects, self.named_subjects)

    def similar(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether each pair of courses is about the same thing, by its subjects and its titles."""
        same_subject = self.subjects[first].multiply(self.subjects[second]).sum(axis=1) > 0
        cosine = self.title_words[first].multiply(self.title_words[second]).sum(axis=1)
        has_subject, has_title = (np.diff(matrix.indptr) > 0 for matrix in (self.subjects, self.title_words))
        by_subject = same_subject & ((cosine > 0) | ~(has_title[first] & has_title[second]))
        return by_subject | ((cosine >= SIMILAR_TITLES) & ~(has_subject[first] & has_subject[second]))


def _trend(context: Context) -> Count:
    return max(TRENDING.counts_for(context), key=lambda count: count.half_life)


def _trending(context: Context) -> np.ndarray:
    """High in the trend, with enough learners lately. A short half-life would leave too little of them to count."""
    log, least = context.log, context.config.reasons.min_learners
    trend, lately = (log.counted[count].vector for count in (_trend(context), recent_count(context, LATELY)))
    high = trend > np.median(trend[lately >= 1]) if (lately >= 1).any() else False
    return high & (lately >= least) & (log.summary.clock == "timestamp")


def _large(counts: np.ndarray, least: int) -> np.ndarray:
    """Enough learners, and more than half of the courses that have any. Of equal counts, none is large."""
    some = np.sort(counts[counts >= 1])
    return (counts >= least) & (counts > (some[(len(some) - 1) // 2] if len(some) else 0))


def _notable_pairs(counted: Counted, least: int) -> Sparse:
    """By chance, a course would have its share of all the pairs, less those of the row's own course."""
    shares = counted.matrix.sum(axis=0) / max(counted.matrix.sum(), 1)
    notable = _notable(counted.matrix, counted.totals / (1 - shares).clip(min=1e-6), shares, least)
    return strongest(notable, CLAIMS_PER_COURSE)


def _notable(counts: Sparse, totals: np.ndarray, shares: np.ndarray, least: int) -> Sparse:
    """The cells with enough learners, and far more than the row's total times the course's share, beyond chance."""
    expected = totals[cell_rows(counts)] * shares[counts.indices]
    kept = (counts.data >= least) & (counts.data >= LEAST_LIFT * expected)
    kept[kept] = gammainc(counts.data[kept], expected[kept]) < FALSE_CLAIMS / counts.shape[1]  # Poisson's upper tail
    notable = with_values(counts, counts.data * kept).copy()
    notable.eliminate_zeros()
    return notable
