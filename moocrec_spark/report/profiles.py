"""Charts that explain the clusters: a map of learners, the elbow, PCA's loadings and the forgetting curve."""

import numpy as np

from moocrec_spark.models.profiles.clusters import ProfileModel
from moocrec_spark.models.profiles.memory import retention
from moocrec_spark.report.charts import Axis, Chart, Series
from moocrec_spark.report.clusters import Card, Population
from moocrec_spark.report.words import plain

MAP_SQUARES = 40
"""The map is a grid of this many squares each way."""
CURVE_POINTS = 60


def learner_map(population: Population, cards: list[Card], fewest: int) -> Chart | None:
    """Where each cluster lies on the first two principal components. None with fewer components.

    A dot is a square of a grid that holds at least `fewest` learners, coloured by the cluster with most of them.
    """
    components, features = population.profiles.components, population.profiles.features
    if len(components.names) < 2:
        return None
    places = components.project(population.weights @ features.pca_inputs(population.log.catalogue))[:, :2]
    low, high = np.quantile(places, [0.01, 0.99], axis=0)
    side = np.where(high > low, high - low, 1) / MAP_SQUARES
    squares, square = np.unique(((places - low) / side).round(), axis=0, return_inverse=True)
    np.add.at(counts := np.zeros((len(squares), population.cluster.max() + 1)), (square.ravel(), population.cluster), 1)
    leader, (x, y) = np.where(counts.sum(axis=1) >= fewest, counts.argmax(axis=1), -1), (low + squares * side).T
    across, up = (Axis(f"Component {i + 1}: {plain(components.names[i])}") for i in range(2))
    clouds = [
        Series(card.name, x[leader == card.number], y[leader == card.number], card.number, "cloud") for card in cards
    ]
    return Chart("A map of the clusters", across, up, clouds)


def elbow(profiles: ProfileModel) -> Chart | None:
    """KMeans' cost against the number of clusters. None if the elbow did not choose that number."""
    costs, chosen = np.array(profiles.elbow), len(profiles.centres)
    if len(costs) < 2 or not costs[0]:
        return None
    counts, left = np.arange(1, len(costs) + 1), costs / costs[0]
    series = [Series("", counts, left), Series(f"{chosen} chosen", [chosen], [left[chosen - 1]], 1, "chosen")]
    spread = Axis("Spread left within clusters", ".0%", zero=True)
    return Chart("How many clusters", Axis("Clusters", whole=True), spread, series)


def loadings(profiles: ProfileModel) -> list[tuple[str, list[float]]]:
    """Each PCA input's name, with its loading on each component."""
    names = map(plain, profiles.features.pca_input_names)
    return list(zip(names, profiles.components.loadings.tolist(), strict=True))


def forgetting_curve(population: Population) -> Chart | None:
    """Cluster-CF Eq 1 beside the ages of the log's enrolments. None if nothing is forgotten."""
    learners, memory, summary = population.learners, population.memory, population.log.summary
    if summary.clock == "none" or not memory.forgetting:
        return None
    ages = np.sort(memory.ages(summary.now - learners.time, learners.steps_back).clip(min=1))
    if ages[-1] == 1:
        return None
    grid = np.unique(np.geomspace(1, ages[-1], CURVE_POINTS).round())
    series = [
        Series("weight that a course keeps", grid, retention(grid), 0, "line"),
        Series("enrolments at least this old", grid, 1 - np.searchsorted(ages, grid) / len(ages), 1, "dashed"),
    ]
    age = Axis("Age in days" if summary.clock == "timestamp" else "Age in steps; 1 is the latest course", log=True)
    return Chart("The forgetting curve", age, Axis("Share", ".0%", zero=True), series)
