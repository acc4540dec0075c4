"""Principal components of the preferences, with the tests that say whether PCA suits them."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import SparkSession
from scipy.special import chdtrc

from moocrec_spark.core.arrays import ratio
from moocrec_spark.models.profiles.mllib import principal_components


@dataclass(frozen=True)
class Suitability:
    kmo: float
    bartlett_chi_square: float
    bartlett_p: float


@dataclass(frozen=True)
class Components:
    mean: np.ndarray
    deviation: np.ndarray
    loadings: np.ndarray
    """Inputs by components."""
    explained: np.ndarray
    names: list[str]
    suitability: Suitability | None

    def project(self, inputs: np.ndarray) -> np.ndarray:
        return ratio(inputs - self.mean, self.deviation) @ self.loadings


def fit_components(spark: SparkSession, inputs: np.ndarray, names: list[str], variance: float) -> Components:
    """Standardise, and keep the fewest components that explain this share of the variance."""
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
    """The Kaiser-Meyer-Olkin measure and Bartlett's test of sphericity, where the correlations allow them."""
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
    heavy = [i for i in np.argsort(-np.abs(loadings))[:3] if abs(loadings[i]) >= 0.7 * np.abs(loadings).max()]
    return ", ".join(names[i] if loadings[i] > 0 else f"low {names[i]}" for i in heavy)
