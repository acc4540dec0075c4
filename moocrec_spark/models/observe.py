"""Tries scorers on the held-out data, on the executors, and brings back a row for each list."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from moocrec_spark.core.metrics import ranking_measures
from moocrec_spark.dataset.counts import Count
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.dataset.nights import RecentNights
from moocrec_spark.dataset.parcels import Addressed
from moocrec_spark.dataset.rehearsal import Case, Truth
from moocrec_spark.io.tables import date_of
from moocrec_spark.models.check import Check, K
from moocrec_spark.models.contract import Context, Training, bound_cases
from moocrec_spark.models.scores import Scores

Rows = dict[str, np.ndarray]
Observer = Callable[[Histories, np.ndarray, Truth], tuple[Mapping[str, Callable[[], Scores]], Rows]]
"""Takes learners, what they are allowed and their truth.

Gives a function for each of the scores to measure, and arrays with a row for each learner.
"""


def observe(training: Training, holdout: Holdout, counts: Iterable[Count], bind: Callable[[Context], Observer]) -> Rows:
    """Arrays with a row for each list that had a course to find; empty if there are none.

    They are each named score's NDCG (0 if the case is not measured), the observer's own arrays, and the list's `key`,
    `group`, `when`, `new` (its learner had no history) and `wanted` (how many courses there were to find), in the order
    of keys and then groups.
    """
    rules, config, stages = Eligibility.build(training.log, training.config.rules), training.config, training.stages

    def kernel(cases: Iterator[Case]) -> Addressed:
        for case, observer in bound_cases(cases, config, stages, bind):
            learners, eligibility = case.learners, rules.on(case.log)
            allowed = eligibility.allowed(learners)
            truth = case.truth.within(allowed)
            scores, rows = observer(learners.kept(), allowed, truth)
            for name, score in scores.items():
                picks = (
                    score().best(allowed, eligibility.order, K) if case.measured else np.full((len(learners), K), -1)
                )
                rows[name] = ndcg_of(truth.hits(picks), truth.wanted)
            rows |= {"key": learners.key, "group": np.full(len(learners), case.group), "when": case.when}
            rows |= {"new": learners.lengths == 0, "wanted": truth.wanted}
            if truth.wanted.any():
                yield case.group, {name: values[truth.wanted > 0] for name, values in rows.items()}

    if not (blocks := training.rehearse(holdout, counts).map(kernel).collect()):
        return {}
    order = np.lexsort([np.concatenate([block[name] for block in blocks]) for name in ("group", "key")])
    return {name: np.concatenate([block.pop(name) for block in blocks])[order] for name in list(blocks[0])}


def ndcg_of(hits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each list's NDCG@10, given whether each rank was taken, (lists, ranks), and how many courses were, (lists,)."""
    return ranking_measures(hits, wanted, K)["ndcg"]


def check_of(found: Rows, rows: np.ndarray, ndcg: Rows, used: str, holdout: Holdout) -> Check:
    """The check over these `rows` of what `observe` found. `ndcg` has a value for each of them."""
    check, when = Check.of(ndcg, used, found["key"][rows], found["new"][rows], holdout.describe()), found["when"][rows]
    if not (check.learners and isinstance(holdout, RecentNights)):
        return check

    def of_night(night: np.ndarray) -> dict[str, float]:
        return {"lists": int(night.sum())} | {name: float(values[night].mean()) for name, values in ndcg.items()}

    return replace(check, by_night={date_of(time): of_night(when == time) for time in np.unique(when)})


def scores_by_name(binders: dict[str, Callable], context: Context) -> Observer:
    """An observer that only measures these recommenders."""
    return partial(_score_each, {name: bind(context) for name, bind in binders.items()})


def _score_each(
    scorers: dict, learners: Histories, allowed: np.ndarray, truth: Truth
) -> tuple[Mapping[str, Callable[[], Scores]], Rows]:
    return {name: partial(scorer.score, learners, allowed) for name, scorer in scorers.items()}, {}
