"""Fits the blend's ranker on the held-out data, and decides whether it beats the blend's parts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from moocrec_spark.config import Config
from moocrec_spark.core.metrics import Moments
from moocrec_spark.dataset.counts import Count
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.dataset.rehearsal import Truth
from moocrec_spark.io.tables import DAY
from moocrec_spark.models.blend.features import BoundSignals, Candidates, Design, SignalScores
from moocrec_spark.models.blend.ranker import Ranker, fit_ranker
from moocrec_spark.models.blend.recipes import recipe_for
from moocrec_spark.models.blend.scorer import BlendModel, BlendScorer
from moocrec_spark.models.check import Check, K
from moocrec_spark.models.contract import Context, Fit, Recommender, Signal, Training
from moocrec_spark.models.observe import Observer, Rows, check_of, ndcg_of, observe
from moocrec_spark.models.scores import Scores

PARTS = ("sodnn", "cluster-cf", "trending", "popular")
"""The signals that are checked beside the blend. One that clearly beats the ranker scores alone."""
FEWEST_TO_JUDGE = 30
"""With fewer lists in the check, the blend does not stand back, since chance would decide."""


def blend(signals: Mapping[str, Signal]) -> Recommender:
    """The blend of these signals."""
    return Recommender(
        partial(BlendScorer.bind, signals),
        "trends, what similar learners took, the network and more",
        fit=partial(_fit, signals),
        learned_type=BlendModel,
        needs=("profiles", "trending", "sodnn"),
        counts=partial(_counts, signals),
        stage="blend",
        tunes=lambda config: recipe_for(config).tunes,
    )


def _counts(signals: Mapping[str, Signal], context: Context) -> set[Count]:
    model = context.learned.get("blend")
    names = model.signals() if model else recipe_for(context.config).design(signals).signals(*PARTS)
    return {count for name in names for count in signals[name].counts_for(context)}


def _fit(signals: Mapping[str, Signal], training: Training) -> Fit:
    design = recipe_for(training.config).design(signals)
    found = observe(training, training.holdout, _counts(signals, training), partial(_observer, signals, design))
    ranker, check = fit_and_check(found, design.features, training.holdout, training.config)
    return Fit(BlendModel(design, ranker if check.used == "blend" else None, check.used), check=check)


def _observer(signals: Mapping[str, Signal], design: Design, context: Context) -> Observer:
    bound = BoundSignals.bind(signals, design, (), context)
    scorer = cache(lambda name: signals[name].bind(context))

    def observer(
        learners: Histories, allowed: np.ndarray, truth: Truth
    ) -> tuple[dict[str, Callable[[], Scores]], Rows]:
        parts = SignalScores(bound, learners, allowed)
        courses, features = parts.candidates()
        rows = {"courses": courses, "features": features.astype(np.float16), "taken": truth.hits(courses)}

        def score(name: str) -> Scores:
            """A part that the ranker does not read is bound only if it is measured."""
            return parts[name] if name in parts else scorer(name).score(learners, allowed)

        return {name: partial(score, name) for name in PARTS}, rows

    return observer


def fit_and_check(found: Rows, features: list[str], holdout: Holdout, config: Config) -> tuple[Ranker, Check]:
    """Measure each of the holdout's folds with a ranker fitted on what came before it; then fit one on all the rows.

    `found` comes from `observe`. The check's `used` is "blend" unless one of `PARTS` did clearly better.
    """
    recipe = recipe_for(config)
    prior = np.array([recipe.prior.get(name, 0) for name in features], np.float32)
    too_few = "The log has too few examples to fit the blend's ranker, so it weighs its signals by a fixed formula."
    if not found:
        return Ranker.untrained(prior), Check("blend", held_out=holdout.describe(), warning=too_few)
    candidates, taken, wanted = (
        Candidates(found["courses"], found["features"].astype(np.float32, order="C")),
        found["taken"],
        found["wanted"],
    )
    # As in NDCG, a course counts for less, the more courses there are to find.
    worth = (
        taken.sum(axis=1)
        / wanted
        * np.minimum(wanted, K)
        / np.cumsum(1 / np.log2(np.arange(K) + 2))[wanted.clip(max=K) - 1]
    )
    worth *= np.exp2((found["when"] - found["when"].max()) / DAY / recipe.example_half_life)

    def fitted(rows: np.ndarray) -> Ranker:
        weights = worth * np.isin(np.arange(len(worth)), rows)
        if np.count_nonzero(weights) < recipe.fewest_examples:
            return Ranker.untrained(prior)
        return fit_ranker(candidates, taken, weights, prior, recipe.schedule, config.blend.hidden, config.seed)

    folds = holdout.folds(found["group"], found["when"])
    rows = np.concatenate([measured for _, measured in folds])
    scores = np.vstack([fitted(earlier).scores(candidates.take(measured)) for earlier, measured in folds])
    hits = np.take_along_axis(taken[rows], np.argsort(-scores, axis=1, kind="stable"), axis=1)
    ndcg = {"blend": ndcg_of(hits, wanted[rows])} | {name: found[name][rows] for name in PARTS}
    used = _who_lists(ndcg, found["key"][rows])
    check = check_of(found, rows, ndcg, used, holdout)
    warning = too_few if used == "blend" and np.count_nonzero(worth) < recipe.fewest_examples else None
    return fitted(np.arange(len(worth) * (used == "blend"))), replace(check, warning=warning)


def _who_lists(ndcg: Rows, learner: np.ndarray) -> str:
    """The best of the parts that beat the blend beyond chance, or else "blend". `learner` says whose each list is.

    A near tie is no reason to stand back: a part that leads by luck is usually far behind in the weeks after.
    """
    if len(learner) < FEWEST_TO_JUDGE:
        return "blend"
    moments = Moments.of(ndcg, learner=learner)
    better = [name for name in PARTS if (moments.difference(name, "blend").low or 0) > 0]
    return max(better, key=moments.mean, default="blend")
