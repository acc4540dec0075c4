"""Predicted ratings: a baseline plus the neighbours' similarity-weighted mean residual (Cluster-CF Eq 9)."""

from dataclasses import dataclass, replace

import numpy as np

from moocrec_spark.core.arrays import Parts, Sparse, cell_rows, from_columns, parts, ratio
from moocrec_spark.core.compiled import compiled
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Counts, Ratings

# A bias is shrunk as if there were this many more ratings at the mean.
COURSE_PRIOR = 10
LEARNER_PRIOR = 3


@dataclass(frozen=True)
class Baseline:
    """Predicts the overall mean + a learner's bias + a course's bias."""

    scale: Ratings
    course_bias: np.ndarray
    """(courses,)"""
    learner_prior: float
    """A learner's bias is shrunk as if they had this many more ratings with no bias."""
    decay: float = 1.0
    """In a learner's bias, a rating n steps back has a weight of this to the power n."""

    @staticmethod
    def bias(scale: Ratings, counts: Counts) -> Baseline:
        """The usual shrunk learner and course biases."""
        excess = counts.rating_sum - scale.mean * counts.ratings
        return Baseline(scale, (excess / (counts.ratings + COURSE_PRIOR)).astype(np.float32), LEARNER_PRIOR)

    @staticmethod
    def recent_bias(scale: Ratings, counts: Counts) -> Baseline:
        """Like `bias`, with recent ratings weighted up. The weights sum to less, so the prior is smaller too."""
        return replace(Baseline.bias(scale, counts), learner_prior=2, decay=0.7)

    @staticmethod
    def learner_mean(scale: Ratings, counts: Counts) -> Baseline:
        """Each learner's plain mean rating, as in the paper."""
        return Baseline(scale, np.zeros(len(counts.ratings), np.float32), 0)

    def levels(self, learners: Histories) -> np.ndarray:
        """The overall mean + each learner's bias, (learners,)."""
        excess = learners.rating - self.scale.mean - self.course_bias[learners.course]
        weight = self.decay**learners.steps_back * ~np.isnan(excess)
        rated = np.bincount(learners.row, weight, len(learners))
        totals = np.bincount(learners.row, np.nan_to_num(excess) * weight, len(learners))
        return self.scale.mean + ratio(totals, rated + self.learner_prior)

    def predict(
        self, learners: Histories, rows: np.ndarray, courses: np.ndarray, shift: np.ndarray | float = 0
    ) -> np.ndarray:
        """The baseline + `shift`, clipped to the scale, for each pair of a learner in `rows` and one of `courses`."""
        expected = self.levels(learners)[rows] + self.course_bias[courses] + shift
        return expected.clip(self.scale.low, self.scale.high).astype(np.float32)


@dataclass(frozen=True)
class RatingModel:
    """Cluster-CF Eq 9, with `shrinkage` added to its denominator."""

    baseline: Baseline
    residuals: Sparse
    """(pool, courses): each rating minus its baseline. Zeros are stored, to tell them from unrated courses."""
    shrinkage: float

    @staticmethod
    def build(pool: Histories, baseline: Baseline, shrinkage: float) -> RatingModel:
        residuals = pool.rating - baseline.levels(pool)[pool.row] - baseline.course_bias[pool.course]
        rated = ~np.isnan(residuals)
        cells = (residuals[rated].astype(np.float32), (pool.row[rated], pool.course[rated]))
        return RatingModel(baseline, Sparse(cells, shape=(len(pool), pool.catalogue_size)), shrinkage)

    def predict(self, learners: Histories, similarities: Sparse, picks: np.ndarray) -> np.ndarray:
        """Ratings for the courses in `picks`, both (learners, k), given `similarities`, (learners, pool)."""
        wanted = from_columns(picks.clip(min=0), np.ones(picks.shape), learners.catalogue_size)
        return self.predict_cells(learners, similarities, wanted).reshape(picks.shape)

    def predict_cells(self, learners: Histories, similarities: Sparse, wanted: Sparse) -> np.ndarray:
        """A rating for each stored cell of `wanted`, (learners, courses). NaN where the denominator is zero."""
        top, bottom = _neighbour_sums(parts(similarities), parts(self.residuals), parts(wanted), wanted.shape[1])
        bottom += self.shrinkage
        predicted = self.baseline.predict(learners, cell_rows(wanted), wanted.indices, ratio(top, bottom))
        return np.where(bottom > 0, predicted, np.nan)


@compiled()
def _neighbour_sums(
    similarities: Parts, residuals: Parts, wanted: Parts, courses: int
) -> tuple[np.ndarray, np.ndarray]:
    """The numerator and the denominator of Cluster-CF Eq 9 for each stored cell of `wanted`."""
    top, bottom = np.empty(len(wanted[1]), np.float32), np.empty(len(wanted[1]), np.float32)
    sums = np.zeros((courses, 2), np.float32)
    for row in range(len(wanted[0]) - 1):
        for cell in range(wanted[0][row], wanted[0][row + 1]):
            sums[wanted[1][cell]] = 0
        for link in range(similarities[0][row], similarities[0][row + 1]):
            other, similarity = similarities[1][link], similarities[2][link]
            for rating in range(np.uint64(residuals[0][other]), np.uint64(residuals[0][other + 1])):
                course = np.uint32(residuals[1][rating])
                sums[course, 0] += similarity * residuals[2][rating]
                sums[course, 1] += similarity
        for cell in range(wanted[0][row], wanted[0][row + 1]):
            top[cell], bottom[cell] = sums[wanted[1][cell]]
    return top, bottom
