"""Clusters of learners: fitted on a sample, and then found for any history from a table of courses by clusters."""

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
ELBOW_STARTS = 3
MATRIX_COURSES = 300


@dataclass(frozen=True)
class Clusters:
    """A profile is a weighted mean of course vectors, so its closeness to a centre is a weighted mean too."""

    affinity: np.ndarray
    """Courses by clusters: 2 v.c - |c|^2, which is the squared distance to the centre, negated, plus a constant."""

    @staticmethod
    def around(vectors: np.ndarray, centres: np.ndarray) -> "Clusters":
        return Clusters((2 * vectors @ centres.T - (centres**2).sum(axis=1)).astype(np.float32))

    def __len__(self) -> int:
        return self.affinity.shape[1]

    def nearest(self, weights: Sparse, count: int) -> np.ndarray:
        """Each learner's nearest clusters, their own first."""
        return np.argsort(-(weights @ self.affinity), axis=1, kind="stable")[:, :count]

    def assign(self, weights: Sparse) -> np.ndarray:
        """Each learner's cluster; those with no history get the number after the last."""
        return np.where(np.diff(weights.indptr) > 0, self.nearest(weights, 1)[:, 0], len(self))


@dataclass(frozen=True)
class ProfileModel:
    features: Features
    components: Components
    block_scales: np.ndarray
    """Gives the components and the capabilities the same total variance, so that neither drowns the other."""
    centres: np.ndarray
    elbow: list[float]
    """The sum of squared distances for 1, 2, ... clusters, when the elbow chose their number."""

    def clusters(self, catalogue: Catalogue) -> Clusters:
        return Clusters.around(
            _join(_blocks(self.features, self.components, catalogue), self.block_scales), self.centres
        )


def fit_profiles(log: Log, settings: Profiles, seed: int) -> ProfileModel:
    spark, catalogue = log.histories.sparkSession, log.catalogue
    weights = shares(log.sample, Memory(log.summary, settings.forgetting))
    features = Features.choose(catalogue, weights[: 5 * settings.learners], seed)
    weights = weights[: settings.learners]
    inputs = weights @ features.pca_inputs(catalogue)
    components = fit_components(spark, inputs, features.pca_input_names, settings.variance)
    blocks = [weights @ block for block in _blocks(features, components, catalogue)]
    scales = ratio(np.ones(2), np.sqrt([block.var(axis=0, dtype=float).sum().round(9) for block in blocks]))
    points = _join(blocks, scales)
    distinct = _distinct(points)
    costs = [] if settings.clusters else elbow_costs(points[:ELBOW_LEARNERS], settings.max_clusters, seed)
    centres = kmeans(spark, points, min(settings.clusters or elbow(costs), distinct), seed)
    return ProfileModel(features, components, scales, _largest_first(centres, points), costs)


def fit_course_clusters(log: Log, count: int, learners: int, seed: int) -> np.ndarray:
    """SODNN's clustering of the learner-course matrix, over its largest courses. Returns centres by courses."""
    largest = popularity_order(log.counts.learners)[:MATRIX_COURSES]
    points = unit_rows(log.sample.matrix()[:learners], 1)[:, largest].toarray().astype(float)
    found = kmeans(log.histories.sparkSession, points, min(count, _distinct(points)), seed)
    centres = np.zeros((len(found), len(log.catalogue)))
    centres[:, largest] = found
    return centres


def course_clusters(centres: np.ndarray, courses: int) -> Clusters:
    return Clusters((2 * padded(centres.T, courses) - (centres**2).sum(axis=1)).astype(np.float32))


def elbow_costs(points: np.ndarray, most: int, seed: int) -> list[float]:
    """KMeans' cost for each number of clusters. SciPy does this in less time than MLlib takes to start a job."""
    costs = [float(points.var(axis=0).sum() * len(points))]
    for count in range(2, min(most, _distinct(points)) + 1):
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
    return [components.project(features.pca_inputs(catalogue)), features.capabilities(catalogue).toarray()]


def _join(blocks: list[np.ndarray], scales: np.ndarray) -> np.ndarray:
    return np.hstack([block * scale for block, scale in zip(blocks, scales, strict=True)])


def _distinct(points: np.ndarray) -> int:
    return len({row.tobytes() for row in points.round(5) + 0.0})


def _largest_first(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    if len(centres) == 1:
        return centres
    return centres[np.argsort(-np.bincount(vq(points, centres)[0], minlength=len(centres)), kind="stable")]
