import numpy as np
import pytest

from moocrec_spark.core.arrays import Sparse, unit_rows
from moocrec_spark.models.profiles.clusters import Clusters, elbow, elbow_costs
from moocrec_spark.models.profiles.components import fit_components, suitability
from moocrec_spark.models.profiles.mllib import kmeans

CENTRES = np.array([[0, 0], [10, 0], [0, 10], [10, 10]])
BLOBS = np.repeat(CENTRES, 50, axis=0) + np.random.default_rng(0).normal(0, 0.3, (200, 2))


def test_the_elbow_and_mllib_find_the_blobs(spark):
    assert elbow(elbow_costs(BLOBS, 10, seed=0)) == 4
    assert sorted(kmeans(spark, BLOBS, 4, seed=0).round().tolist()) == sorted(CENTRES.tolist())


def test_the_elbow_of_equal_learners_is_one():
    assert elbow(elbow_costs(np.ones((20, 2)), 10, seed=0)) == 1


def test_affinity_finds_the_centre_nearest_to_the_profile():
    random = np.random.default_rng(0)
    vectors, centres = random.normal(size=(20, 3)), random.normal(size=(5, 3))
    weights = unit_rows(Sparse(random.random((50, 20)) ** 20), 1)
    distances = np.linalg.norm((weights @ vectors)[:, None] - centres, axis=2)
    clusters = Clusters.around(vectors, centres)
    assert (clusters.nearest(weights, 2) == distances.argsort(axis=1)[:, :2]).all()
    assert clusters.assign(Sparse((1, 20))).tolist() == [5]


def test_pca_standardises_centres_and_keeps_enough_variance(spark):
    size, price, noise = np.random.default_rng(0).normal(size=(3, 500))
    inputs = np.stack([1000 + 300 * size, 5 + size + noise / 100, price, np.full(500, 7.0)], axis=1)
    components = fit_components(spark, inputs, ["views", "weeks", "price", "constant"], 0.86)
    assert [set(name.split(", ")) for name in components.names] == [{"views", "weeks"}, {"price"}]
    assert components.explained == pytest.approx([2 / 3, 1 / 3], abs=0.01)
    assert components.project(inputs).mean(axis=0) == pytest.approx([0, 0], abs=1e-9)


def test_kmo_and_bartlett_worked():
    # Two variables with r = 0.8: KMO is always a half, and chi-square is -(4 - 9/6) ln(1 - 0.64).
    found = suitability(np.array([[1, 2], [2, 1], [3, 4], [4, 3], [5, 5]], float))
    assert (found.kmo, found.bartlett_chi_square, found.bartlett_p) == pytest.approx((0.5, 2.5541, 0.11), abs=1e-3)
    assert suitability(np.array([[1, 2], [2, 4], [3, 6]], float)) is None
