"""Ranking metrics for each learner, and confidence intervals from sums that Spark partitions can add up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moocrec_spark.core.arrays import ratio

Z_95 = 1.959964
"""The normal quantile for a two-sided 95% interval."""
RANKING_MEASURES = ("precision", "recall", "ndcg", "hit_rate", "map")


def ranking_measures(hits: np.ndarray, wanted: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Each of `RANKING_MEASURES` at `k`, as an array of shape (learners,).

    `hits`, (learners, ranks), says whether each listed course was held out, and `wanted`, (learners,), counts each
    learner's held-out courses. Precision (Cluster-CF Eq 10) divides by k even for a shorter list, so that recommending
    less cannot raise it.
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
    """F1 (Cluster-CF Eq 12), from the mean precision and the mean recall."""
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


class Estimate(NamedTuple):
    """A value and its 95% confidence interval. The bounds are None with fewer than two learners."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Moments:
    """Sufficient statistics for the means and covariances of named measures. `+` merges two groups of learners."""

    names: tuple[str, ...]
    count: int
    """The number of lists."""
    learners: int
    """The number of learners that the lists were for."""
    sums: np.ndarray
    """(names,)"""
    products: np.ndarray
    """(names + 1, names + 1): over learners, each product of two of their summed measures or their number of lists."""

    @staticmethod
    def of(
        measures: dict[str, np.ndarray], rows: np.ndarray | slice = slice(None), learner: np.ndarray | None = None
    ) -> Moments:
        """Summarise the chosen `rows` of some measures, each of shape (lists,).

        `learner` says whose each list is, since one learner's lists are not independent. By default each has one.
        """
        values = np.stack([column[rows] for column in measures.values()], axis=1).astype(float)
        totals = values = np.column_stack([values, np.ones(len(values))])
        if learner is not None:
            distinct, owner = np.unique(learner[rows], return_inverse=True)
            np.add.at(totals := np.zeros((len(distinct), values.shape[1])), owner, values)
        return Moments(tuple(measures), len(values), len(totals), values[:, :-1].sum(axis=0), totals.T @ totals)

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.names, *(mine + theirs for mine, theirs in zip(self._sums(), other._sums(), strict=True)))

    def _sums(self) -> tuple:
        return self.count, self.learners, self.sums, self.products

    def mean(self, name: str) -> float:
        return float(self.sums[self.names.index(name)] / self.count)

    def estimate(self, *names: str, function: Callable[..., float] = float) -> Estimate:
        """`function` of the named measures' means, with a 95% interval by the delta method.

        Learners are the independent units. `function` must be smooth: its gradient is taken by finite differences.
        """
        columns = [self.names.index(name) for name in names]
        means = self.sums[columns] / self.count
        value = float(function(*means))
        if self.learners < 2:
            return Estimate(value)
        slopes = np.array([(function(*(means + step)) - value) / 1e-7 for step in 1e-7 * np.eye(len(columns))])
        # A learner's residual is the slopes times their sums, less what their number of lists would give on average.
        residual, columns = np.append(slopes, -slopes @ means), [*columns, -1]
        squares = residual @ self.products[np.ix_(columns, columns)] @ residual
        margin = Z_95 * float(np.sqrt(max(squares, 0) * self.learners / (self.learners - 1))) / self.count
        return Estimate(value, value - margin, value + margin)

    def difference(self, name: str, other: str) -> Estimate:
        """The mean of `name` minus the mean of `other`, with a paired interval."""
        return self.estimate(name, other, function=lambda first, second: first - second)
