"""Scoring with a fitted blend: candidates from the signals, put in order by the ranker."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.special import softmax

from moocrec_spark.core.arrays import from_columns, ratio
from moocrec_spark.core.picks import values_at
from moocrec_spark.core.top import best
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.blend.features import BoundSignals, Candidates, SignalScores, signal_of
from moocrec_spark.models.blend.ranker import Ranker
from moocrec_spark.models.contract import Context, Signal
from moocrec_spark.models.scores import Cause, Causes, Scores

NEWCOMER_SHARES = {"sodnn": 0.75, "trending": 0.25}
"""The ranker is fitted on learners with a history, so the others get this mix of signals."""


@dataclass(frozen=True)
class BlendModel:
    """What the blend learned. It names its features and signals, so it does not notice when others are added."""

    features: list[str]
    candidate_shares: dict[str, float]
    """Each proposing signal's share of the candidates."""
    ranker: Ranker | None
    """None if the ranker lost to a single signal on the held-out courses; `best_part` then scores alone."""
    best_part: str


@dataclass(frozen=True)
class BlendScorer:
    model: BlendModel
    signals: BoundSignals

    @staticmethod
    def bind(signals: Mapping[str, Signal], context: Context) -> "BlendScorer":
        model = context.learned["blend"]
        if ranker := model.ranker:
            tilt = context.config.blend.trend_power * (np.array(model.features) == "trending")
            model = replace(model, ranker=replace(ranker, prior=ranker.prior + tilt.astype(np.float32)))
        return BlendScorer(model, BoundSignals.bind(signals, model.features, model.candidate_shares, context))

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return BlendScores(self.model, SignalScores(self.signals, learners, allowed))


class BlendScores(Scores):
    """Only candidates have a score: the ranker's chance that the learner takes that one."""

    def __init__(self, model: BlendModel, parts: SignalScores) -> None:
        self.model, self.parts, self.new = model, parts, np.flatnonzero(parts.learners.lengths == 0)
        order, count = parts.signals.order, sum(parts.signals.quotas.values())
        if model.ranker:
            self.candidates = parts.candidates()
            courses = self.candidates.courses.copy()
            values = softmax(model.ranker.scores(self.candidates).clip(min=-1e30), axis=1)
        else:
            courses = best(parts[model.best_part].values, parts.allowed, order, count)
            values = parts[model.best_part].at(courses)
        self.for_new = {name: share * parts[name].values[self.new] for name, share in NEWCOMER_SHARES.items()}
        mixed = reduce(np.add, self.for_new.values())
        courses[self.new] = best(mixed, parts.allowed[self.new], order, count)
        values[self.new] = values_at(mixed, courses[self.new])
        super().__init__(from_columns(courses, values, len(order)))

    def ratings(self, picks: np.ndarray) -> np.ndarray:
        return self.parts["cluster-cf"].ratings(picks)

    def causes(self, picks: np.ndarray) -> Causes:
        """The cause given by the signal that raised each pick most, among those that can give one."""
        causes, largest = Causes.all(Cause.NONE, picks), np.zeros(picks.shape)
        for name, raised in self._raised(picks).items():
            if (asked := raised > largest).any():
                given = self.parts[name].causes(np.where(asked, picks, -1))
                better = asked & (given.kind != Cause.NONE)
                causes, largest = given.where(better, causes), np.where(better, raised, largest)
        return causes

    def _raised(self, picks: np.ndarray) -> dict[str, np.ndarray]:
        """For each signal, how far each pick's logit falls when its features are those of the average candidate."""
        raised = {
            name: np.full(picks.shape, float(name == self.model.best_part)) for name in self.parts.signals.scorers
        }
        if ranker := self.model.ranker:
            courses, features = self.candidates
            places = (courses[:, None, :] == picks[:, :, None]).argmax(axis=2)
            picked = np.take_along_axis(features, places[:, :, None], axis=1)
            real = (courses >= 0).astype(np.float32)[:, None, :]
            average = ratio(real @ features, real.sum(axis=2, keepdims=True))
            full, owners = ranker.scores(Candidates(places, picked)), np.array([*map(signal_of, self.model.features)])
            for name in raised:
                raised[name] = full - ranker.scores(Candidates(places, np.where(owners == name, average, picked)))
        for name in raised:
            raised[name][self.new] = values_at(self.for_new[name], picks[self.new]) if name in self.for_new else 0
        return raised
