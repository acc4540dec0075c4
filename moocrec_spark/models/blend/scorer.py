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
    Candidates,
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
    def bind(signals: Mapping[str, Signal], context: Context) -> "BlendScorer":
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
        courses, features = self.candidates
        places = (courses[:, None, :] == picks[:, :, None]).argmax(axis=2)
        picked = np.take_along_axis(features, places[:, :, None], axis=1)
        real = (courses >= 0).astype(np.float32)[:, None, :]
        average, full = (
            ratio(real @ features, real.sum(axis=2, keepdims=True)),
            ranker.scores(Candidates(places, picked)),
        )
        signals, families = [*map(signal_of, self.model.design.features)], self.parts.signals.families
        for family in reversed(
            dict.fromkeys(filter(None, map(families.get, signals)))
        ):  # the network's causes cost most
            own = np.array([families.get(name) == family for name in signals])
            without = np.where(own, average, picked)
            if FORMULA in signals:
                terms = (
                    ratio((real[:, 0] * term).sum(axis=1), real[:, 0].sum(axis=1))[:, None]
                    if families[name] == family
                    else np.take_along_axis(term, places, axis=1)
                    for name, term in self.parts.terms.items()
                )
                without[..., signals.index(FORMULA)] = np.log(sum(terms) + FORMULA_FLOOR)
            muted = ranker.scores(Candidates(places, without))
            found.append(([*dict.fromkeys(np.array(signals)[own].tolist())], (full - muted) * old))
        return found
