"""A learner's candidate courses, and the named features that the ranker sees of each.

A signal's features are named after it and one of its views, as in `trend 1 / best`. Those in `LEARNER_FEATURES` are the
same for all of a learner's candidates.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from moocrec_spark.core.compiled import compiled
from moocrec_spark.core.top import popularity_order
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.io.tables import DAY
from moocrec_spark.models.contract import OF_THE_BEST, RELATIVE, Context, Signal
from moocrec_spark.models.popularity import Popularity
from moocrec_spark.models.scores import Scorer, Scores


def _days_away(learners: Histories, present: float, _: object) -> np.ndarray:
    last = np.append(learners.time, present)[np.where(learners.lengths > 0, learners.starts[1:] - 1, -1)]
    return np.log1p((present - last).clip(min=0) / DAY)


LEARNER_FEATURES: dict[str, Callable[[Histories, float, dict[str, np.ndarray]], np.ndarray]] = {
    "history length": lambda learners, *_: np.log1p(learners.lengths),
    "new learner": lambda learners, *_: learners.lengths == 0,
    "days visited": lambda learners, *_: np.log1p(
        np.bincount(learners.row, learners.visit_position == 0, len(learners))
    ),
    "days away": _days_away,
    "sodnn of the first candidate": lambda learners, present, features: features["sodnn"][:, 0],
}
"""Each takes the learners, the present and their signals' features, and gives one value for each learner."""
FORMULA, FORMULA_FLOOR = "formula", 1e-4


def signal_of(feature: str) -> str:
    return feature.removesuffix(RELATIVE).removesuffix(OF_THE_BEST)


@dataclass(frozen=True)
class Design:
    """Which signals a blend uses, and how. It is saved with the model, so that new signals change no old model."""

    features: list[str]
    candidate_shares: dict[str, float]
    """Each proposing signal's share of `blend.candidates`, in the order in which they take turns."""
    filler: str
    """The signal whose order fills the candidates of a signal that has too few. It is the same for every learner."""
    newcomer_shares: dict[str, float]
    """If the ranker is fitted only on learners with a history, the others get this mix of signals."""
    formula: dict[str, float]
    """The feature `FORMULA` is the logarithm of this weighted sum of signals."""
    links_per_candidate: int | None = None
    """If set, a signal proposes by `Scores.rough`, so that a long history takes no longer than a short one."""

    def signals(self, *others: str) -> list[str]:
        """The names of all the signals that it reads, and of these others."""
        names = (
            *map(signal_of, self.features),
            *self.candidate_shares,
            *self.formula,
            self.filler,
            *self.newcomer_shares,
            *others,
        )
        return [name for name in dict.fromkeys(names) if name not in (*LEARNER_FEATURES, FORMULA)]


class Candidates(NamedTuple):
    courses: np.ndarray
    """(learners, candidates): course numbers, with -1 for an empty place."""
    features: np.ndarray
    """(learners, candidates, features)."""

    def take(self, rows: np.ndarray | slice) -> Candidates:
        return Candidates(self.courses[rows], self.features[rows])


@dataclass(frozen=True)
class BoundSignals:
    """The signals of a design, bound to one log."""

    design: Design
    scorers: dict[str, Scorer]
    floors: dict[str, float | None]
    families: dict[str, str | None]
    quotas: dict[str, int]
    order: np.ndarray
    """The courses in the filler's order, which also breaks ties."""
    present: float

    @staticmethod
    def bind(signals: Mapping[str, Signal], design: Design, others: Iterable[str], context: Context) -> BoundSignals:
        """`others` names further signals whose scores will be asked for."""
        used = {name: signals[name] for name in design.signals(*others)}
        scorers = {name: signal.bind(context) for name, signal in used.items()}
        candidates, filler = max(context.config.blend.candidates, 2 * context.config.top), scorers[design.filler]
        assert isinstance(filler, Popularity)
        return BoundSignals(
            design,
            scorers,
            {name: each.floor(context.log) if callable(each.floor) else each.floor for name, each in used.items()},
            {name: signal.family for name, signal in used.items()},
            {name: math.ceil(share * candidates) for name, share in design.candidate_shares.items()},
            popularity_order(filler.weights),
            context.log.summary.present,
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
        signals, design, courses = self.signals, self.signals.design, np.zeros((len(self.allowed), 0), np.int32)
        for name, count in signals.quotas.items():
            scores = self[name].rough(design.links_per_candidate * count) if design.links_per_candidate else self[name]
            courses = np.hstack([courses, scores.best(self.allowed, signals.order, count, but=courses)])
        names, formula = design.features, design.formula
        real, picks = courses >= 0, courses.astype(np.intp)  # `take` would convert them again for each feature

        @cache
        def values(name: str) -> np.ndarray:
            return np.sum([*self.terms.values()], axis=0) if name == FORMULA else self[name].at(courses) * real

        self.terms: dict[str, np.ndarray] = {name: weight * values(name) for name, weight in formula.items()}
        """(learners, candidates): each signal's term in the formula."""
        features = np.empty((len(names), *courses.shape), np.float32)
        named = dict(zip(names, features, strict=True))
        for name, feature in named.items():
            if name in LEARNER_FEATURES:
                feature[:] = LEARNER_FEATURES[name](self.learners, signals.present, named)[:, None]
            elif name in signals.scorers and (row := self[name].row) is not None:  # one view serves everyone
                _view(name, row, signals.floors[name], np.empty_like(row)).take(picks, out=feature, mode="wrap")
            else:
                _view(name, values(signal_of(name)), signals.floors.get(signal_of(name), FORMULA_FLOOR), feature)
        return Candidates(courses, features.transpose(1, 2, 0))


def _view(feature: str, values: np.ndarray, floor: float | None, out: np.ndarray) -> np.ndarray:
    """Write a signal's feature into `out`, and give that.

    Both it and `values` are (learners, candidates). For the signal's plain level, they may have any shape.
    """
    if feature.endswith(RELATIVE):
        _over_the_largest(np.require(values, np.float32, ["C", "W"]), out)
    elif floor is None:
        out[:] = values
    elif feature.endswith(OF_THE_BEST):
        out[:] = np.log(values.max(axis=1, keepdims=True).clip(min=0) + np.float32(floor))
    else:
        np.log(np.add(np.maximum(values, 0, out=out), np.float32(floor), out=out), out=out)
    return out


@compiled(fastmath=True)
def _over_the_largest(values: np.ndarray, out: np.ndarray) -> None:
    """Divide each row by its largest magnitude. NumPy is slow along such short rows."""
    bits = values.view(np.int32)
    for row in range(len(values)):
        largest = np.int32(0)
        for i in range(values.shape[1]):
            largest = max(largest, np.int32(bits[row, i] & 0x7FFFFFFF))  # magnitudes sort like their bits
        scale = np.float32(1) / np.int32(largest).view(np.float32) if largest else np.float32(0)
        for i in range(values.shape[1]):
            out[row, i] = values[row, i] * scale
