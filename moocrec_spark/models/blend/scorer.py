"""Scoring with a fitted blend: candidates from the signals, put in order by the ranker."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import softmax

from moocrec_spark.core.arrays import from_columns, ratio
from moocrec_spark.core.picks import values_at
from moocrec_spark.core.top import best
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.blend.features import (
    FORMULA,
    FORMULA_FLOOR,
    BoundSignals,
    Design,
    SignalScores,
    signal_of,
)
from moocrec_spark.models.blend.ranker import Ranker
from moocrec_spark.models.contract import Context, Signal
from moocrec_spark.models.scores import Cause, Causes, Scores

NEIGHBOURS, BIASES = "cluster-cf", "recent bias"


@dataclass(frozen=True)
class BlendModel:
    """What the blend learned."""

    design: Design
    ranker: Ranker | None
    """None if the ranker lost to a single signal in the check; `best_part` then scores alone."""
    best_part: str

    @property
    def ratings_from(self) -> str:
        """The signal that predicts ratings. Neighbours are too costly to search for that alone."""
        return NEIGHBOURS if NEIGHBOURS in self.design.signals(self.best_part) else BIASES

    def signals(self) -> list[str]:
        """The names of the signals that scoring reads."""
        return self.design.signals(self.ratings_from, *[self.best_part] * (self.ranker is None))


@dataclass(frozen=True)
class BlendScorer:
    model: BlendModel
    signals: BoundSignals

    @staticmethod
    def bind(signals: Mapping[str, Signal], context: Context) -> BlendScorer:
        model = context.learned["blend"]
        return BlendScorer(model, BoundSignals.bind(signals, model.design, model.signals(), context))

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return BlendScores(self.model, SignalScores(self.signals, learners, allowed))


class BlendScores(Scores):
    """Only candidates have a score: the ranker's chance that the learner takes that one."""

    def __init__(self, model: BlendModel, parts: SignalScores) -> None:
        mix, order, count = model.design.newcomer_shares, parts.signals.order, sum(parts.signals.quotas.values())
        self.model, self.parts, self.new = model, parts, np.flatnonzero((parts.learners.lengths == 0) & bool(mix))
        if model.ranker:
            self.candidates = parts.candidates()
            courses = self.candidates.courses.copy()
            values = softmax(model.ranker.scores(self.candidates).clip(min=-1e30), axis=1).clip(min=1e-30)
        else:
            courses = parts[model.best_part].best(parts.allowed, order, count)
            values = parts[model.best_part].at(courses)
        self.for_new = {name: share * parts[name].values[self.new] for name, share in mix.items()}
        if len(self.new):
            mixed = reduce(np.add, self.for_new.values())
            courses[self.new] = best(mixed, parts.allowed[self.new], order, count)
            values[self.new] = values_at(mixed, courses[self.new])
        super().__init__(from_columns(courses, values, len(order)))

    def ratings(self, picks: np.ndarray) -> np.ndarray:
        return self.parts[self.model.ratings_from].ratings(picks)

    def causes(self, picks: np.ndarray) -> Causes:
        """The cause given by the family of signals that raised each pick most, among those that can give one."""
        causes, largest = Causes.all(Cause.NONE, picks), np.zeros(picks.shape)
        for names, raised in self._raised(picks):
            asked = raised > largest
            for name in names:
                if asked.any():
                    given = self.parts[name].causes(np.where(asked, picks, -1))
                    better = asked & (given.kind != Cause.NONE)
                    causes, largest, asked = (
                        given.where(better, causes),
                        np.where(better, raised, largest),
                        asked & ~better,
                    )
        return causes

    def _raised(self, picks: np.ndarray) -> list[tuple[list[str], np.ndarray]]:
        """Each family's signals, and how far each pick's logit falls if their features are the average candidate's."""
        found, old = [], ~np.isin(np.arange(len(picks)), self.new)[:, None]
        for name, part in self.for_new.items():
            found.append(([name], raised := np.zeros(picks.shape)))
            raised[self.new] = values_at(part, picks[self.new])
        if (ranker := self.model.ranker) is None:
            return [*found, ([self.model.best_part], np.ones(picks.shape) * old)]
        (courses, features), families = self.candidates, self.parts.signals.families
        signals = [*map(signal_of, self.model.design.features)]
        places = (courses[:, None, :] == picks[:, :, None]).argmax(axis=2)
        cells = (np.arange(len(picks))[:, None] * courses.shape[1] + places).ravel()
        shares = ratio((real := (courses >= 0).astype(np.float32)), real.sum(axis=1, keepdims=True))

        def picked(values: np.ndarray) -> np.ndarray:
            """From (..., learners, candidates) to (..., learners * picks), as `average` is too."""
            return values.reshape(*values.shape[:-2], -1).take(cells, axis=-1)

        def average(values: np.ndarray) -> np.ndarray:
            return np.repeat(np.einsum("...lc,lc->...l", values, shares), picks.shape[1], axis=-1)

        features = features.transpose(2, 0, 1)
        averages, terms = average(features), {name: (picked(x), average(x)) for name, x in self.parts.terms.items()}
        members: dict[str, list[int]] = {}
        for place, name in enumerate(signals):
            if family := families.get(name):
                members.setdefault(family, []).append(place)

        def muted(family: str) -> tuple[list[int], np.ndarray]:
            if FORMULA not in signals:
                return members[family], averages[members[family]]
            formula = np.log(sum(both[families[name] == family] for name, both in terms.items()) + FORMULA_FLOOR)
            return [*members[family], signals.index(FORMULA)], np.vstack([averages[members[family]], formula])

        order = [*reversed(members)]  # the network's causes cost most, and are then asked for least
        for family, fall in zip(order, ranker.falls(picked(features), [*map(muted, order)]), strict=True):
            found.append(([*dict.fromkeys(signals[i] for i in members[family])], fall.reshape(picks.shape) * old))
        return found
