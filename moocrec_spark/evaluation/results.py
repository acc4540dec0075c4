"""The sums of a comparison as rows of metrics, and a verdict in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame

from moocrec_spark.core.metrics import RANKING_MEASURES, Estimate, Moments, f1
from moocrec_spark.evaluation.contenders import is_baseline
from moocrec_spark.evaluation.measurer import ALL, HISTORY_LENGTHS, PAIRED, RETURNING, Totals
from moocrec_spark.io.tables import date_of


class Row(NamedTuple):
    model: str
    segment: str
    metric: str
    k: int | None
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Results:
    sums: Totals
    fit_seconds: dict[str, float]
    lengths: list[int]
    top: int
    active: np.ndarray
    lists: DataFrame | None = None
    """Every contender's lists, if `evaluate.lists` asked for them."""

    @property
    def models(self) -> list[str]:
        return list(self.fit_seconds)

    @property
    def segments(self) -> list[str]:
        found = {key[2] for key in self.sums.values if key[0] == "moments"}
        fixed = [name for name in (ALL, RETURNING, *HISTORY_LENGTHS) if name in found]
        return fixed + sorted(found - set(fixed), key=lambda name: int(name.split()[-1]))

    def moments(self, model: str, segment: str = ALL) -> Moments:
        return self.sums.values["moments", model, segment]

    def ndcg(self, model: str) -> float:
        return self.moments(model).mean(f"ndcg@{self.top}")

    def gain(self, model: str, other: str, segment: str = ALL) -> Estimate:
        """The paired difference in NDCG."""
        return self.moments(PAIRED, segment).difference(f"{model} ndcg", f"{other} ndcg")

    def exposure(self, model: str) -> np.ndarray:
        return self.sums.values["exposure", model, self.top]

    def best(self, baseline: bool) -> str | None:
        return max((name for name in self.models if is_baseline(name) == baseline), key=self.ndcg, default=None)

    def rows(self) -> Iterator[Row]:
        rival = self.best(baseline=True)
        for model in self.models:
            for segment in self.segments:
                for metric, k, estimate in self._estimates(self.moments(model, segment)):
                    yield Row(model, segment, metric, k, *estimate)
                if rival not in (None, model):
                    yield Row(model, segment, "ndcg_gain", self.top, *self.gain(model, str(rival), segment))
            for k in self.lengths:
                covered = np.count_nonzero(self.sums.values["exposure", model, k]) / max(self.active.sum(), 1)
                yield Row(model, ALL, "coverage", k, float(covered))
            yield Row(model, ALL, "fit_seconds", None, self.fit_seconds[model])
            yield Row(model, ALL, "score_seconds", None, self.sums.values["seconds", model])

    def by_night(self) -> dict[str, dict[str, float]]:
        """For each replayed date: the number of `lists`, and each contender's mean NDCG. Empty for other splits."""
        nights = sorted((key[1], sums) for key, sums in self.sums.values.items() if key[0] == "night" and key[1])
        return {
            date_of(time): {"lists": int(sums[0])} | dict(zip(self.models, (sums[1:] / sums[0]).tolist(), strict=True))
            for time, sums in nights
        }

    def ours(self, configured: str) -> str:
        """The contender that would make the lists, rather than whichever came out best on the test data."""
        choices = ("tuned", configured, self.best(baseline=False), self.best(baseline=True))
        return next(name for name in choices if name and name in self.models)

    def rival(self, model: str) -> str | None:
        """The best baseline other than this contender."""
        return max((name for name in self.models if is_baseline(name) and name != model), key=self.ndcg, default=None)

    def verdict(self, configured: str) -> str:
        """How the `configured` model compares with the best baseline, and with popularity."""
        rival = self.rival(ours := self.ours(configured))
        if rival is None:
            return f"{ours} has NDCG@{self.top} {self.ndcg(ours):.3f}, and no baseline was compared with it."
        text = f"{self.versus(ours, rival)}, and {rival} is the best baseline."
        return (
            f"{text} {self.versus(ours, 'popular')}."
            if "popular" in self.models and "popular" not in (ours, rival)
            else text
        )

    def versus(self, model: str, other: str) -> str:
        gain = self.gain(model, other)
        figures = f"NDCG@{self.top} {self.ndcg(model):.3f} against {self.ndcg(other):.3f}"
        if gain.low is None or gain.high is None:
            return f"{model} cannot be told from {other} on one learner ({figures})"
        relation = "beats" if gain.low > 0 else "loses to" if gain.high < 0 else "cannot be told from"
        interval = f"95% interval of the difference {gain.low:+.3f} to {gain.high:+.3f}"
        return f"{model} {relation} {other} ({figures}; {interval})"

    def _estimates(self, moments: Moments) -> Iterator[tuple[str, int | None, Estimate]]:
        yield "learners", None, Estimate(moments.learners)
        yield "lists", None, Estimate(moments.count)
        for k in self.lengths:
            for metric in RANKING_MEASURES:
                yield metric, k, _share(moments.estimate(f"{metric}@{k}"))
            yield "f1", k, _share(moments.estimate(f"precision@{k}", f"recall@{k}", function=f1))
            for metric in ("novelty", "diversity"):
                yield metric, k, moments.estimate(f"{metric}@{k}")
        yield from ((metric, None, estimate) for metric, estimate in rating_estimates(moments).items())


def rating_estimates(moments: Moments) -> dict[str, Estimate]:
    """MAE (Eq 13) and RMSE over the held-out ratings that could be predicted, and the share of those."""
    if not moments.mean("predicted"):
        return {}
    return {
        "mae": moments.estimate("absolute_error", "predicted", function=lambda total, count: total / count),
        "rmse": moments.estimate("squared_error", "predicted", function=lambda total, count: math.sqrt(total / count)),
        "ratings_predicted": _share(
            moments.estimate("predicted", "rated", function=lambda count, rated: count / rated)
        ),
    }


def _share(estimate: Estimate) -> Estimate:
    return Estimate(estimate.value, *(end if end is None else min(max(end, 0), 1) for end in estimate[1:]))
