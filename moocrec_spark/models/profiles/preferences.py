"""Attribute preferences and capabilities (Cluster-CF Eq 3 and 4).

A preference is the weighted mean of a numeric attribute over a learner's courses. A capability is the weighted share of
their courses that have a trait value, such as "level: beginner".
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import svds

from moocrec_spark.core.arrays import Sparse, indicator, padded, ratio, unit_rows
from moocrec_spark.dataset.catalogue import Catalogue, vocabulary
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.profiles.memory import Memory

MAX_CAPABILITIES = 100
"""Only this many of the commonest trait values become capabilities."""
HISTORY_FACTORS = 12
"""How many SVD factors are added as PCA's inputs when courses have fewer than two numeric attributes."""


def shares(learners: Histories, memory: Memory) -> Sparse:
    """(learners, courses): the memory weights, scaled so that each learner's sum to 1.

    Multiplying by a (courses, features) matrix gives each learner's weighted mean of those features.
    """
    return unit_rows(learners.matrix(memory.weights(learners)), 1)


@dataclass(frozen=True)
class Features:
    """The course features that profiles are made of, chosen in training and applicable to any catalogue."""

    attribute_names: list[str]
    attribute_means: np.ndarray
    """(attributes,): the training catalogue's means, which fill in blanks."""
    capability_names: list[str]
    history_factors: np.ndarray
    """(courses, factors), from the function of that name. It has no columns if two or more attributes vary."""

    @staticmethod
    def choose(catalogue: Catalogue, learner_shares: Sparse, seed: int) -> Features:
        """Keep the attributes that vary and the commonest trait values. `learner_shares` comes from `shares`."""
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
        """(courses, attributes), with blanks filled in."""
        values = catalogue.attributes(self.attribute_names)
        return np.where(np.isnan(values), self.attribute_means, values)

    def capabilities(self, catalogue: Catalogue) -> Sparse:
        """(courses, capabilities): 1 where a course has the trait value."""
        return indicator(catalogue.trait_terms, self.capability_names)

    def pca_inputs(self, catalogue: Catalogue) -> np.ndarray:
        """(courses, attributes + factors). A course added since training has factors of zero."""
        return np.hstack([self.attributes(catalogue), padded(self.history_factors, len(catalogue))])

    @property
    def pca_input_names(self) -> list[str]:
        return self.attribute_names + [f"history factor {i + 1}" for i in range(self.history_factors.shape[1])]


def history_factors(learner_shares: Sparse, count: int, seed: int) -> np.ndarray:
    """Unit course vectors, (courses, at most `count`), from a truncated SVD of `learner_shares`, (learners, courses).

    Courses that are taken by the same learners get similar vectors.
    """
    count = min(count, min(learner_shares.shape) - 1)
    if count < 1:
        return np.zeros((learner_shares.shape[1], 0))
    # Popular courses are scaled down, or each of the largest would take a factor to itself.
    damped = unit_rows(learner_shares, 2).multiply((learner_shares.sum(axis=0) + 1) ** -0.25).astype(float)
    start = np.random.default_rng(seed).normal(size=min(damped.shape))
    _, strengths, factors = svds(damped, count, v0=start)
    vectors = (factors.T * strengths)[:, ::-1].round(10)
    return ratio(vectors, np.linalg.norm(vectors, axis=1, keepdims=True))
