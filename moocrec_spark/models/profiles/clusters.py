"""Cluster a sample of learners with KMeans, and assign any history to its nearest cluster."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from moocrec_spark.config.method import Profiles
from moocrec_spark.core.arrays import Sparse, padded, ratio, unit_rows
from moocrec_spark.core.top import popularity_order
from moocrec_spark.dataset.catalogue import Catalogue
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.profiles.components import Components, fit_components
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.mllib import kmeans
from moocrec_spark.models.profiles.preferences import Features, shares

ELBOW_LEARNERS = 3000
"""The elbow is sought on this many learners."""
ELBOW_STARTS = 3
"""KMeans restarts for each number of clusters tried; the lowest cost counts."""
MATRIX_COURSES = 300
"""SODNN's clustering uses only this many of the most taken courses, since its points are dense."""


@dataclass(frozen=True)
class Clusters:
    """Assigns learners to clusters with one sparse product, without computing their profiles.

    A profile p is a weighted mean of course vectors v. The nearest centre c is the one with the largest 2 p.c - |c|^2,
    which is the same weighted mean of 2 v.c - |c|^2, and that can be tabulated for each course.
    """

    affinity: np.ndarray
    """(courses, clusters): 2 v.c - |c|^2."""

    @staticmethod
    def around(vectors: np.ndarray, centres: np.ndarray) -> Clusters:
        """Tabulate course `vectors`, (courses, dimensions), against `centres`, (clusters, dimensions)."""
        return Clusters((2 * vectors @ centres.T - (centres**2).sum(axis=1)).astype(np.float32))

    def __len__(self) -> int:
        return self.affinity.shape[1]

    def nearest(self, weights: Sparse, count: int) -> np.ndarray:
        """Up to `count` clusters for each learner, nearest first, given history `weights`, (learners, courses)."""
        return np.argsort(-(weights @ self.affinity), axis=1, kind="stable")[:, :count]

    def assign(self, weights: Sparse) -> np.ndarray:
        """Each learner's nearest cluster, (learners,), or `len(self)` for a learner with no history."""
        return np.where(np.diff(weights.indptr) > 0, self.nearest(weights, 1)[:, 0], len(self))


@dataclass(frozen=True)
class ProfileModel:
    """The fitted PCA and KMeans. A profile is a learner's principal components followed by their capabilities."""

    features: Features
    components: Components
    block_scales: np.ndarray
    """(2,): factors that give the components and the capabilities the same total variance, so neither dominates."""
    centres: np.ndarray
    """(clusters, components + capabilities), the largest cluster first."""
    elbow: list[float]
    """KMeans' cost (the sum of squared distances) for 1, 2, ... clusters. Empty if a setting fixed their number."""

    def clusters(self, catalogue: Catalogue) -> Clusters:
        """The cluster assigner for this catalogue, which may hold courses added since training."""
        return Clusters.around(
            _join(_blocks(self.features, self.components, catalogue), self.block_scales), self.centres
        )


def fit_profiles(log: Log, settings: Profiles, seed: int) -> ProfileModel:
    """Fit PCA and then KMeans on the first `settings.learners` learners of the log's sample."""
    spark, catalogue = log.histories.sparkSession, log.catalogue
    weights = shares(log.sample, Memory(log.summary, settings.forgetting))
    features = Features.choose(catalogue, weights[: 5 * settings.learners], seed)  # the sparse SVD can afford more
    weights = weights[: settings.learners]
    inputs = weights @ features.pca_inputs(catalogue)
    components = fit_components(spark, inputs, features.pca_input_names, settings.variance)
    blocks = [weights @ block for block in _blocks(features, components, catalogue)]
    scales = ratio(np.ones(2), np.sqrt([block.var(axis=0, dtype=float).sum().round(9) for block in blocks]))
    points = _join(blocks, scales)
    distinct = _count_distinct(points)
    costs = [] if settings.clusters else elbow_costs(points[:ELBOW_LEARNERS], settings.max_clusters, seed)
    centres = kmeans(spark, points, min(settings.clusters or elbow(costs), distinct), seed)
    return ProfileModel(features, components, scales, _largest_first(centres, points), costs)


def fit_course_clusters(log: Log, count: int, learners: int, seed: int) -> np.ndarray:
    """SODNN's clustering: KMeans on the first `learners` rows of the learner-course matrix, each summing to 1.

    Returns at most `count` centres, (clusters, courses), which are zero outside the `MATRIX_COURSES` most taken.
    """
    largest = popularity_order(log.counts.learners)[:MATRIX_COURSES]
    points = unit_rows(log.sample.matrix()[:learners], 1)[:, largest].toarray().astype(float)
    found = kmeans(log.histories.sparkSession, points, min(count, _count_distinct(points)), seed)
    centres = np.zeros((len(found), len(log.catalogue)))
    centres[:, largest] = found
    return centres


def course_clusters(centres: np.ndarray, courses: int) -> Clusters:
    """The cluster assigner for centres from `fit_course_clusters`, on a catalogue that now has this many `courses`."""
    return Clusters((2 * padded(centres.T, courses) - (centres**2).sum(axis=1)).astype(np.float32))


def elbow_costs(points: np.ndarray, most: int, seed: int) -> list[float]:
    """KMeans' cost for 1 to `most` clusters of `points`, (learners, dimensions).

    This uses SciPy, which finishes in less time than MLlib takes to start a job.
    """
    costs = [float(points.var(axis=0).sum() * len(points))]
    for count in range(2, min(most, _count_distinct(points)) + 1):
        with warnings.catch_warnings(action="ignore"):  # about empty clusters, which only raise the cost
            tried = [kmeans2(points, count, minit="++", seed=seed + start)[0] for start in range(ELBOW_STARTS)]
        costs.append(min(costs[-1], *(float((vq(points, centres)[1] ** 2).sum()) for centres in tried)))
    return costs


def elbow(costs: list[float]) -> int:
    """The number of clusters whose cost lies farthest under the line from the first cost to the last."""
    if len(costs) < 3:
        return len(costs)
    return int(np.argmax(np.linspace(costs[0], costs[-1], len(costs)) - costs)) + 1


def _blocks(features: Features, components: Components, catalogue: Catalogue) -> list[np.ndarray]:
    """The two halves of each course's vector: (courses, components) and (courses, capabilities)."""
    return [components.project(features.pca_inputs(catalogue)), features.capabilities(catalogue).toarray()]


def _join(blocks: list[np.ndarray], scales: np.ndarray) -> np.ndarray:
    return np.hstack([block * scale for block, scale in zip(blocks, scales, strict=True)])


def _count_distinct(points: np.ndarray) -> int:
    return len({row.tobytes() for row in points.round(5) + 0.0})  # adding zero turns -0.0 into 0.0


def _largest_first(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    if len(centres) == 1:
        return centres
    return centres[np.argsort(-np.bincount(vq(points, centres)[0], minlength=len(centres)), kind="stable")]
