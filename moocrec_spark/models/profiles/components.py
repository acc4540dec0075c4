"""Principal components of the preferences, with the tests that say whether PCA suits them."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import SparkSession
from scipy.special import chdtrc

from moocrec_spark.core.arrays import ratio
from moocrec_spark.models.profiles.mllib import principal_components


@dataclass(frozen=True)
class Suitability:
    """Whether the inputs are correlated enough for PCA. The usual signs are a KMO above 0.5 and a small p."""

    kmo: float
    bartlett_chi_square: float
    bartlett_p: float


@dataclass(frozen=True)
class Components:
    """A fitted PCA, with the standardisation that precedes it."""

    mean: np.ndarray
    """(inputs,)"""
    deviation: np.ndarray
    """(inputs,): the standard deviation, or 0 for a constant input, which is then ignored."""
    loadings: np.ndarray
    """(inputs, components), signed so that each component's largest loading is positive."""
    explained: np.ndarray
    """(components,): each one's share of the variance."""
    names: list[str]
    suitability: Suitability | None

    def project(self, inputs: np.ndarray) -> np.ndarray:
        """Map raw `inputs`, (rows, inputs), to (rows, components)."""
        return ratio(inputs - self.mean, self.deviation) @ self.loadings


def fit_components(spark: SparkSession, inputs: np.ndarray, names: list[str], variance: float) -> Components:
    """Standardise `inputs`, (learners, names), and keep the fewest components that explain `variance` of the total."""
    mean, deviation = inputs.mean(axis=0), inputs.std(axis=0)
    deviation[deviation <= 1e-6 * np.abs(inputs).max(axis=0)] = 0
    if not deviation.any():
        return Components(mean, deviation, np.zeros((len(names), 0)), np.zeros(0), [], None)
    standard = ratio(inputs - mean, deviation)
    loadings, explained = principal_components(spark, standard)
    kept = min(int(np.searchsorted(np.cumsum(explained), variance - 1e-9)) + 1, len(explained))
    loadings = loadings[:, :kept]
    loadings = loadings * np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(kept)])
    titles = [_name(column, names) for column in loadings.T]
    return Components(mean, deviation, loadings, explained[:kept], titles, suitability(standard[:, deviation > 0]))


def suitability(values: np.ndarray) -> Suitability | None:
    """The Kaiser-Meyer-Olkin measure and Bartlett's test of sphericity for `values`, (learners, inputs).

    None with fewer than two inputs, too few learners or a singular correlation matrix.
    """
    rows, columns = values.shape
    if not 2 <= columns < rows:
        return None
    correlation = np.corrcoef(values, rowvar=False)
    if np.linalg.matrix_rank(correlation, tol=1e-9) < columns:
        return None
    precision = np.linalg.inv(correlation)
    partial = precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    pairs = ~np.eye(columns, dtype=bool)
    plain = (correlation[pairs] ** 2).sum()
    chi_square = -(rows - 1 - (2 * columns + 5) / 6) * np.linalg.slogdet(correlation)[1]
    return Suitability(
        float(ratio(plain, plain + (partial[pairs] ** 2).sum())),
        float(chi_square),
        float(chdtrc(columns * (columns - 1) / 2, max(chi_square, 0))),
    )


def _name(loadings: np.ndarray, names: list[str]) -> str:
    """Name a component after up to three inputs whose loadings are at least 70% of the largest."""
    heavy = [i for i in np.argsort(-np.abs(loadings))[:3] if abs(loadings[i]) >= 0.7 * np.abs(loadings).max()]
    return ", ".join(names[i] if loadings[i] > 0 else f"low {names[i]}" for i in heavy)
