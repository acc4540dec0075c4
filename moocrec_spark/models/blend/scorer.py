"""The blend: candidates from every signal, put in order by the learned ranker."""

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.special import softmax

from moocrec_spark.config import Config
from moocrec_spark.core.arrays import Sparse, from_columns, ratio
from moocrec_spark.core.picks import values_at
from moocrec_spark.core.top import best, popularity_order
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.blend.ranker import Candidates, Ranker
from moocrec_spark.models.links import (
    SOON,
    Links,
    Sequels,
    content_similarity,
    ease,
    ending_shares,
    follow_counts,
    precedence,
    transitions,
)
from moocrec_spark.models.scores import Cause, Causes, Popularity, Scorer, Scores, trending

FEATURES_PER_SIGNAL = 2
NEWCOMER_SHARES = {"sodnn": 0.75, "trending": 0.25}
"""What the scores of a learner with no history are made of."""


@dataclass(frozen=True)
class Signal:
    scorer: Scorer
    floor: float | None
    """Scores well under this are all alike to the ranker. None is for scores from -1 to 1, taken as they are."""
    share: float = 0
    """Its share of the candidates."""


@dataclass(frozen=True)
class Signals:
    """Everything that the ranker sees. The order of `named` is that of its features."""

    named: dict[str, Signal]
    order: np.ndarray
    candidates: int

    @staticmethod
    def build(log: Log, network: Scorer, neighbours: Scorer, config: Config) -> "Signals":
        sample, content = log.sample, content_similarity(log.catalogue)
        trend = trending(log, config.blend.trend_days).weights
        following, fading = follow_counts(sample, [1] * SOON), follow_counts(sample, [1, 0.6, 0.4, 0.3, 0.2])
        supported = following >= config.reasons.min_learners

        def counted(counts: Sparse, decay: float) -> Links:
            strength = transitions(counts)
            return Links(strength, decay, Cause.HISTORY, Sparse(strength.multiply(supported)))

        next_course = counted(follow_counts(sample, [1]), 0)
        named = {
            "sodnn": Signal(network, 1e-6, 0.6),
            "cluster-cf": Signal(neighbours, 0.01, 0.2),
            "next": Signal(next_course, 0.003, 0.1),
            "after the last two": Signal(Sequels.count(sample), 0.01),
            "passed over": Signal(replace(next_course, decay=1, skip=1), 0.001),
            "soon after": Signal(counted(fading, 0.6), 0.002),
            "before": Signal(counted(Sparse(fading.T), 0.6), 0.001),
            "in order": Signal(Links(precedence(following), 0.8), None),
            "together": Signal(Links(ease(sample), 0.8), 0.004),
            "like the last": Signal(Links(content, 0, Cause.SIMILAR, content), 0.05),
            "alike": Signal(Links(content, 0.7, Cause.SIMILAR, content), 0.02, 0.1),
            "popular": Signal(Popularity(log.counts.learners), 1),
            "trending": Signal(Popularity(ratio(trend, trend.sum())), 0.1 / len(trend)),
            "endings": Signal(Popularity(ending_shares(sample), Cause.NONE), 0.001),
        }
        return Signals(named, popularity_order(log.counts.learners), max(config.blend.candidates, 2 * config.top))

    @property
    def quotas(self) -> dict[str, int]:
        """How many candidates each signal proposes."""
        return {name: math.ceil(signal.share * self.candidates) for name, signal in self.named.items() if signal.share}

    def tilted(self, ranker: Ranker, name: str, power: float) -> Ranker:
        """The ranker, with every course's chance multiplied by a signal's score to this power."""
        feature, linear = FEATURES_PER_SIGNAL * list(self.named).index(name), ranker.linear.copy()
        linear[feature] += power * ranker.deviation[feature]
        return replace(ranker, linear=linear)

    def propose(self, scores: "SignalScores") -> "Proposal":
        learners, remaining, proposed = scores.learners, scores.allowed.copy(), []
        for name, count in self.quotas.items():
            proposed.append(best(scores[name].values, remaining, self.order, count))
            remaining[np.arange(len(learners))[:, None], proposed[-1]] = False  # a -1 means that nothing remains anyway
        courses = np.hstack(proposed)
        real = courses >= 0
        features = np.empty((*courses.shape, FEATURES_PER_SIGNAL * len(self.named) + 2), np.float32)
        for i, (name, signal) in enumerate(self.named.items()):
            values = scores[name].at(courses) * real
            features[..., 2 * i] = (
                values if signal.floor is None else np.log(values.clip(min=0) + np.float32(signal.floor))
            )
            features[..., 2 * i + 1] = ratio(values, np.abs(values).max(axis=1, keepdims=True))
        features[..., -2] = np.log1p(learners.lengths)[:, None]
        features[..., -1] = features[:, :1, 0]  # how sure the network is of its best guess
        return Proposal(courses, Candidates(features, np.where(real, features[..., 0], -np.inf)))


class SignalScores(dict[str, Scores]):
    """A block's scores by signal, each computed when it is first asked for."""

    def __init__(self, signals: Signals, learners: Histories, allowed: np.ndarray) -> None:
        self.signals, self.learners, self.allowed = signals, learners, allowed

    def __missing__(self, name: str) -> Scores:
        self[name] = self.signals.named[name].scorer.score(self.learners, self.allowed)
        return self[name]


@dataclass(frozen=True)
class Proposal:
    courses: np.ndarray
    """Learners by candidates, -1 for an empty place."""
    candidates: Candidates


@dataclass(frozen=True)
class Blend:
    signals: Signals
    ranker: Ranker | None
    """None when it stood back."""
    best_part: str

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return BlendScores(self, learners, allowed)


class BlendScores(Scores):
    def __init__(self, blend: Blend, learners: Histories, allowed: np.ndarray) -> None:
        self.blend, self.new, signals = blend, np.flatnonzero(learners.lengths == 0), blend.signals
        self.parts = parts = SignalScores(signals, learners, allowed)
        count = sum(signals.quotas.values())
        if blend.ranker:
            self.proposal = signals.propose(parts)
            courses = self.proposal.courses.copy()
            values = softmax(blend.ranker.scores(self.proposal.candidates).clip(min=-1e30), axis=1)
        else:
            courses = best(parts[blend.best_part].values, allowed, signals.order, count)
            values = parts[blend.best_part].at(courses)
        # The ranker is fitted on learners with a history, so it has nothing to say of the others.
        self.for_new = {name: share * parts[name].values[self.new] for name, share in NEWCOMER_SHARES.items()}
        mixed = reduce(np.add, self.for_new.values())
        courses[self.new] = best(mixed, allowed[self.new], signals.order, count)
        values[self.new] = values_at(mixed, courses[self.new])
        super().__init__(from_columns(courses, values, learners.catalogue_size))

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
        """How far each pick's score falls when a signal says of it only what it says of the average candidate."""
        raised = {name: np.full(picks.shape, float(name == self.blend.best_part)) for name in self.blend.signals.named}
        if ranker := self.blend.ranker:
            features, base = self.proposal.candidates
            places = (self.proposal.courses[:, None, :] == picks[:, :, None]).argmax(axis=2)
            picked = np.take_along_axis(features, places[:, :, None], axis=1)
            real = np.isfinite(base).astype(np.float32)[:, None, :]
            average = ratio(real @ features, real.sum(axis=2, keepdims=True))
            full = ranker.scores(Candidates(picked, picked[..., 0]))
            for i, name in enumerate(raised):
                muted, own = picked.copy(), slice(FEATURES_PER_SIGNAL * i, FEATURES_PER_SIGNAL * (i + 1))
                muted[..., own] = average[..., own]
                raised[name] = full - ranker.scores(Candidates(muted, muted[..., 0]))
        for name in raised:
            raised[name][self.new] = 0
        for name, part in self.for_new.items():
            raised[name][self.new] = values_at(part, picks[self.new])
        return raised
