"""A learner's candidate courses, and the named features that the ranker sees of each.

A signal gives two features: `NAME`, its score on a log scale, and `NAME / best`, its score over that of the learner's
best candidate. The features in `LEARNER_FEATURES` are the same for all of a learner's candidates.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moocrec_spark.core.arrays import ratio
from moocrec_spark.core.top import best, popularity_order
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.contract import Context, Signal
from moocrec_spark.models.scores import Scorer, Scores

RELATIVE = " / best"
LEARNER_FEATURES: dict[str, Callable[[Histories, dict[str, np.ndarray]], np.ndarray]] = {
    "history length": lambda learners, features: np.log1p(learners.lengths),
    "sodnn of the first candidate": lambda learners, features: features["sodnn"][:, 0],
}
"""Each takes the learners and their signals' features, and gives one value for each learner."""


def feature_names(signals: Iterable[str]) -> list[str]:
    """The features of a new ranker over these signals."""
    return [*(name + ending for name in signals for ending in ("", RELATIVE)), *LEARNER_FEATURES]


def signal_of(feature: str) -> str:
    return feature.removesuffix(RELATIVE)


class Candidates(NamedTuple):
    courses: np.ndarray
    """(learners, candidates): course numbers, with -1 for an empty place."""
    features: np.ndarray
    """(learners, candidates, features)."""

    def take(self, rows: np.ndarray) -> "Candidates":
        return Candidates(self.courses[rows], self.features[rows])


@dataclass(frozen=True)
class BoundSignals:
    """The signals behind some named features, bound to one log."""

    features: list[str]
    scorers: dict[str, Scorer]
    floors: dict[str, float | None]
    quotas: dict[str, int]
    """How many candidates each signal proposes, in the order in which they take turns."""
    order: np.ndarray
    """The courses by popularity, which breaks ties."""

    @staticmethod
    def bind(
        signals: Mapping[str, Signal], features: list[str], shares: Mapping[str, float], context: Context
    ) -> "BoundSignals":
        """`shares` is each proposing signal's share of the candidates."""
        used = {name: signals[name] for name in map(signal_of, features) if name not in LEARNER_FEATURES}
        candidates = max(context.config.blend.candidates, 2 * context.config.top)
        return BoundSignals(
            features,
            {name: signal.bind(context) for name, signal in used.items()},
            {name: each.floor(context.log) if callable(each.floor) else each.floor for name, each in used.items()},
            {name: math.ceil(share * candidates) for name, share in shares.items()},
            popularity_order(context.log.counts.learners),
        )


class SignalScores(dict[str, Scores]):
    """A block of learners' scores by signal, each computed when it is first asked for."""

    def __init__(self, signals: BoundSignals, learners: Histories, allowed: np.ndarray) -> None:
        self.signals, self.learners, self.allowed = signals, learners, allowed

    def __missing__(self, name: str) -> Scores:
        self[name] = self.signals.scorers[name].score(self.learners, self.allowed)
        return self[name]

    def candidates(self) -> Candidates:
        """Each signal in turn proposes its best allowed courses that no earlier signal proposed."""
        signals, remaining, proposed = self.signals, self.allowed.copy(), []
        for name, count in signals.quotas.items():
            proposed.append(best(self[name].values, remaining, signals.order, count))
            remaining[np.arange(len(remaining))[:, None], proposed[-1]] = False  # a -1 means that none remains anyway
        courses, named = np.hstack(proposed), {}
        for name, floor in signals.floors.items():
            values = self[name].at(courses) * (courses >= 0)
            named[name] = values if floor is None else np.log(values.clip(min=0) + np.float32(floor))
            named[name + RELATIVE] = ratio(values, np.abs(values).max(axis=1, keepdims=True))
        features = np.empty((*courses.shape, len(signals.features)), np.float32)
        for i, name in enumerate(signals.features):
            features[..., i] = named[name] if name in named else LEARNER_FEATURES[name](self.learners, named)[:, None]
        return Candidates(courses, features)
