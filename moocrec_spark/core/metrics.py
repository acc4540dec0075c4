"""Each learner's measures of a list, and intervals from sums that partitions can add up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moocrec_spark.core.arrays import ratio

Z_95 = 1.959964
RANKING_MEASURES = ("precision", "recall", "ndcg", "hit_rate", "map")


def ranking_measures(hits: np.ndarray, wanted: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """`hits` is learners by rank, and `wanted` is each learner's number of held-out courses.

    Precision (Eq 10) divides by k even for a shorter list, so that recommending less cannot raise it.
    """
    hits = hits[:, :k]
    ranks, possible, found = np.arange(1, hits.shape[1] + 1), np.minimum(wanted, k), hits.sum(axis=1)
    ideal = np.concatenate([[0], np.cumsum(1 / np.log2(np.arange(2, k + 2)))])
    return {
        "precision": found / k,
        "recall": ratio(found, wanted),
        "ndcg": ratio(hits @ (1 / np.log2(ranks + 1)), ideal[possible]),
        "hit_rate": (found > 0).astype(float),
        "map": ratio((hits * hits.cumsum(axis=1) / ranks).sum(axis=1), possible),
    }


def f1(precision: float, recall: float) -> float:
    """Eq 12, from the mean precision and the mean recall."""
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


class Estimate(NamedTuple):
    """A value and its 95% interval, which is None when there is one learner."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Moments:
    """The count, sums and cross-products of some learners' named measures."""

    names: tuple[str, ...]
    count: int
    sums: np.ndarray
    products: np.ndarray

    @staticmethod
    def of(measures: dict[str, np.ndarray], rows: np.ndarray | slice = slice(None)) -> "Moments":
        values = np.stack([column[rows] for column in measures.values()], axis=1).astype(float)
        return Moments(tuple(measures), len(values), values.sum(axis=0), values.T @ values)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.names, self.count + other.count, self.sums + other.sums, self.products + other.products)

    def mean(self, name: str) -> float:
        return float(self.sums[self.names.index(name)] / self.count)

    def estimate(self, *names: str, function: Callable[..., float] = float) -> Estimate:
        """A smooth function of the measures' means, with learners as the independent units (the delta method)."""
        columns = [self.names.index(name) for name in names]
        means = self.sums[columns] / self.count
        value = float(function(*means))
        if self.count < 2:
            return Estimate(value)
        covariance = self.products[np.ix_(columns, columns)] / self.count - np.outer(means, means)
        slopes = np.array([(function(*(means + step)) - value) / 1e-7 for step in 1e-7 * np.eye(len(columns))])
        margin = Z_95 * float(np.sqrt(max(slopes @ covariance @ slopes, 0) / (self.count - 1)))
        return Estimate(value, value - margin, value + margin)

    def difference(self, name: str, other: str) -> Estimate:
        """Paired: both measures are of the same learners."""
        return self.estimate(name, other, function=lambda first, second: first - second)
