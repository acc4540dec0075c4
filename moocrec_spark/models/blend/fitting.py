"""Fits the blend's ranker on the held-out courses, and decides whether it beats the blend's parts."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise

import numpy as np

from moocrec_spark.config import Config
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.blend.features import BoundSignals, Candidates, SignalScores, feature_names
from moocrec_spark.models.blend.ranker import Ranker, fit_ranker
from moocrec_spark.models.blend.scorer import BlendModel, BlendScorer
from moocrec_spark.models.check import RIVAL, Check, Observed, ndcg_of, observe_held_out
from moocrec_spark.models.contract import Fit, Recommender, Signal, Training

STAND_INS = ("sodnn", "cluster-cf")
"""The signals that may score alone if the ranker does not beat them. The first is the ranker's prior."""
FIT_ONLY_SHARE = 0.3
"""The earliest held-out courses are only fitted on, since no ranker precedes them."""
FEWEST_TO_FIT = 50


def blend(signals: Mapping[str, Signal]) -> Recommender:
    """The blend of these signals."""
    return Recommender(
        partial(BlendScorer.bind, signals),
        "the network, neighbours and more",
        fit=partial(_fit, signals),
        learned_type=BlendModel,
        needs=("profiles", "sodnn"),
        stage="blend",
        tunes=("neighbours", "network", "blend"),
    )


def _fit(signals: Mapping[str, Signal], training: Training) -> Fit:
    features, shares = feature_names(signals), {name: each.share for name, each in signals.items() if each.share}
    observe = partial(_observe, BoundSignals.bind(signals, features, shares, training))
    found = observe_held_out(training.log, training.holdout, training.config, observe)
    prior = (np.array(features) == STAND_INS[0]).astype(np.float32)
    timed = training.log.summary.clock == "timestamp"
    check, ranker = check_ranker(found, prior, timed, training.config) if found else (Check(used=STAND_INS[0]), None)
    return Fit(BlendModel(features, shares, ranker, check.used), check=check)


def _observe(signals: BoundSignals, learners: Histories, allowed: np.ndarray) -> Observed:
    parts = SignalScores(signals, learners, allowed)
    return {name: parts[name] for name in (*STAND_INS, RIVAL)}, parts.candidates()._asdict()


def check_ranker(
    found: dict[str, np.ndarray], prior: np.ndarray, timed: bool, config: Config
) -> tuple[Check, Ranker | None]:
    """Try each of three to five stretches of held-out courses on a ranker that was fitted on those before it.

    `found` comes from `observe_held_out`. If the ranker wins, it is fitted on them all; otherwise None is returned for
    it. With a single stretch, a ranker fitted on little would speak for the final one, and chance would often decide.
    """
    order = np.lexsort((found["key"], found["time"] * timed))
    first = int(len(order) * FIT_ONLY_SHARE)
    cuts = np.linspace(first, len(order), int(np.clip(6000 // len(order), 3, 5)) + 1).astype(int)
    candidates = Candidates(found["courses"], found["features"])
    matches = candidates.courses == found["held_out"][:, None]
    label = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
    fit = partial(fit_ranker, candidates, label, prior=prior, units=config.blend.hidden, seed=config.seed)
    ndcg = {name: found[name][order[first:]] for name in (*STAND_INS, RIVAL)}
    if (label[order[:first]] >= 0).sum() >= FEWEST_TO_FIT:
        scores = [fit(order[:start]).scores(candidates.take(order[start:end])) for start, end in pairwise(cuts)]
        ndcg["blend"] = ndcg_of(np.argsort(-np.vstack(scores), axis=1, kind="stable") == label[order[first:], None])
    used = max((name for name in ndcg if name != RIVAL), key=lambda name: ndcg[name].mean())
    return Check.of(ndcg, used), fit(order) if used == "blend" else None
