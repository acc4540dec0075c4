"""Attribute preferences and capabilities (Eq 3 and 4): weighted means of what a learner's courses are like."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import svds

from moocrec_spark.core.arrays import Sparse, indicator, padded, ratio, unit_rows
from moocrec_spark.dataset.catalogue import Catalogue, vocabulary
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.profiles.memory import Memory

MAX_CAPABILITIES = 100
HISTORY_FACTORS = 12


def shares(learners: Histories, memory: Memory) -> Sparse:
    """Learners by courses: each course's share of the learner's weight. Times a table of courses, it is a profile."""
    return unit_rows(learners.matrix(memory.weights(learners)), 1)


@dataclass(frozen=True)
class Features:
    """What describes a course in a profile."""

    attribute_names: list[str]
    attribute_means: np.ndarray
    capability_names: list[str]
    history_factors: np.ndarray
    """Courses by factors of the learner-course matrix; it has columns only when there are fewer than two attributes."""

    @staticmethod
    def choose(catalogue: Catalogue, learner_shares: Sparse, seed: int) -> "Features":
        values = catalogue.attributes(catalogue.attribute_names)
        varies = np.array([np.nanmin(column) < np.nanmax(column) for column in values.T], bool)
        names = [name for name, kept in zip(catalogue.attribute_names, varies, strict=True) if kept]
        return Features(
            attribute_names=names,
            attribute_means=np.nanmean(values[:, varies], axis=0),
            capability_names=vocabulary(catalogue.trait_terms, limit=MAX_CAPABILITIES),
            history_factors=history_factors(learner_shares, HISTORY_FACTORS if len(names) < 2 else 0, seed),
        )

    def attributes(self, catalogue: Catalogue) -> np.ndarray:
        """Courses by attributes; a blank counts as the catalogue's mean."""
        values = catalogue.attributes(self.attribute_names)
        return np.where(np.isnan(values), self.attribute_means, values)

    def capabilities(self, catalogue: Catalogue) -> Sparse:
        return indicator(catalogue.trait_terms, self.capability_names)

    def pca_inputs(self, catalogue: Catalogue) -> np.ndarray:
        return np.hstack([self.attributes(catalogue), padded(self.history_factors, len(catalogue))])

    @property
    def pca_input_names(self) -> list[str]:
        return self.attribute_names + [f"history factor {i + 1}" for i in range(self.history_factors.shape[1])]


def history_factors(learner_shares: Sparse, count: int, seed: int) -> np.ndarray:
    """Unit vectors that put courses with the same learners close together."""
    count = min(count, min(learner_shares.shape) - 1)
    if count < 1:
        return np.zeros((learner_shares.shape[1], 0))
    # Damped, or the few largest courses would each take a factor.
    damped = unit_rows(learner_shares, 2).multiply((learner_shares.sum(axis=0) + 1) ** -0.25).astype(float)
    start = np.random.default_rng(seed).normal(size=min(damped.shape))
    _, strengths, factors = svds(damped, count, v0=start)
    vectors = (factors.T * strengths)[:, ::-1].round(10)
    return ratio(vectors, np.linalg.norm(vectors, axis=1, keepdims=True))
