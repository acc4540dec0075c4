"""The vectors whose cosines are the three similarities (Cluster-CF Eq 5 to 7), and their weights (Cluster-CF Eq 8)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from moocrec_spark.config.method import Neighbours
from moocrec_spark.core.arrays import Sparse, offsets, ratio, unit_rows
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import Features, shares

ATTRIBUTE_BINS = 5


def attribute_bins(values: np.ndarray) -> Sparse:
    """One-hot encode `values`, (courses, attributes), by quintile: (courses, attributes * 5). A NaN gets no bin."""
    rows, columns = np.nonzero(~np.isnan(values))
    edges = np.nanquantile(values, np.linspace(0, 1, ATTRIBUTE_BINS + 1)[1:-1], axis=0).reshape(ATTRIBUTE_BINS - 1, -1)
    bins = columns * ATTRIBUTE_BINS + (values[rows, columns] > edges[:, columns]).sum(axis=0)
    return Sparse((np.ones(len(rows), np.float32), (rows, bins)), shape=(len(values), values.shape[1] * ATTRIBUTE_BINS))


@dataclass(frozen=True)
class Similarity:
    """Cluster-CF Eq 8 as up to three terms, each a cosine over its own range of one sparse vector's dimensions."""

    memory: Memory
    recency: float
    course_means: np.ndarray | None
    """(courses,): the mean weighted ratings that Cluster-CF Eq 5 subtracts. None if ratings are not centred."""
    bins: Sparse
    """(courses, bins), from `attribute_bins`."""
    capabilities: Sparse
    """(courses, capabilities)"""
    terms: np.ndarray
    """(terms,): which of ratings (0), attributes (1) and capabilities (2) have both data and a weight."""
    shared_only: np.ndarray
    """(terms,): whether the cosine's norms cover only the dimensions that both learners have."""

    @staticmethod
    def build(log: Log, features: Features, memory: Memory, settings: Neighbours) -> Similarity:
        names = features.attribute_names
        bins = attribute_bins(log.catalogue.attributes(names)) if names else Sparse((len(log.catalogue), 0))
        capabilities = features.capabilities(log.catalogue)
        usable = np.array(settings.weights) * [True, bins.nnz > 0, capabilities.nnz > 0]
        terms = np.flatnonzero(usable) if usable.any() else np.array([0])
        shared = settings.similarity == "shared"
        scale, sample, means = log.summary.ratings, log.sample, None
        if shared and scale and scale.low < scale.high:
            courses = sample.course[rated := ~np.isnan(sample.rating)]
            totals = np.bincount(courses, memory.weights(sample)[rated], sample.catalogue_size)
            means = ratio(totals, np.bincount(courses, minlength=sample.catalogue_size))
        shared_only = np.array([means is not None, shared, shared])[terms]
        return Similarity(memory, settings.recency, means, bins, capabilities, terms, shared_only)

    def mixes(self, weights: Sequence[tuple[float, float, float]]) -> np.ndarray:
        """(weights, terms): each (alpha, beta, lambda), cut down to the terms in use and rescaled to sum to 1."""
        used = np.array(weights)[:, self.terms] if len(self.terms) > 1 else np.ones((len(weights), 1))
        return np.ascontiguousarray(ratio(used, used.sum(axis=1, keepdims=True)), np.float32)

    @property
    def bounds(self) -> np.ndarray:
        """(terms + 1,): where each term's dimensions start and end."""
        return offsets(np.array([*self.bins.shape, self.capabilities.shape[1]])[self.terms])

    def vectors(self, learners: Histories, seeking: bool) -> Sparse:
        """(learners, dimensions). `seeking` is True for learners who look for neighbours, and False for the pool."""
        makers = (
            lambda: self._ratings(learners, seeking),
            lambda: learners.matrix() @ self.bins,
            lambda: shares(learners, self.memory) @ self.capabilities,
        )
        terms = zip(self.terms, self.shared_only, strict=True)
        blocks = [makers[term]() if shared else unit_rows(makers[term](), 2) for term, shared in terms]
        return sparse.hstack(blocks, format="csr", dtype=np.float32)

    def _ratings(self, learners: Histories, seeking: bool) -> Sparse:
        # With recency, only the seeker's courses fade: what a neighbour took early on says what comes after it.
        memory = self.memory if seeking or not self.recency else replace(self.memory, forgetting=False)
        values = memory.weights(learners)
        if self.course_means is not None:
            values = (values - self.course_means[learners.course]).round(9)
        values = values * (learners.steps_back + 1.0) ** (-self.recency * seeking)
        kept = ~np.isnan(learners.rating) if self.course_means is not None else np.ones(len(values), bool)
        cells = (learners.row[kept], learners.course[kept])
        return Sparse((values[kept], cells), shape=(len(learners), learners.catalogue_size))
