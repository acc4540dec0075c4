"""The check: how accurate a model is on the courses that training held out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from moocrec_spark.config import Config
from moocrec_spark.core.metrics import Estimate, Moments, ranking_measures
from moocrec_spark.core.top import best, block_size
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.histories import Histories, gather
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.scores import Scores

K = 10
"""The length of the lists that are checked, whatever the length of those that are published."""
RIVAL = "popular"
Observed = tuple[dict[str, Scores], dict[str, np.ndarray]]
"""For a block of learners: the scores to measure, by name, and any arrays to keep, with a row for each learner."""


@dataclass(frozen=True)
class Check:
    """NDCG@10 on held-out courses that nothing was fitted on."""

    used: str
    """What makes the lists: the model, or its best part when the blend stands back."""
    learners: int = 0
    ndcg: dict[str, float] = field(default_factory=dict)
    """The mean NDCG of the model, of its parts and of `popular`, by name."""
    gain: Estimate | None = None
    """The paired difference between `used` and `popular`; None if nothing was held out."""

    @staticmethod
    def of(ndcg: dict[str, np.ndarray], used: str) -> "Check":
        """From each recommender's NDCG for every learner."""
        moments = Moments.of(ndcg)
        return Check(used, moments.count, {name: moments.mean(name) for name in ndcg}, moments.difference(used, RIVAL))


def observe_held_out(
    log: Log, holdout: Holdout, config: Config, observe: Callable[[Histories, np.ndarray], Observed]
) -> dict[str, np.ndarray]:
    """Call `observe(learners, allowed)` on the executors, for learners without their held-out course.

    Gives arrays with a row for each learner, in the order of `key`: the `held_out` course and its `time`, each named
    score's NDCG, and the arrays that `observe` kept. It is empty if no course is held out.
    """
    eligibility = Eligibility.build(log, config.rules)

    def kernel(batches: Iterator[Histories]) -> Iterator[dict[str, np.ndarray]]:
        for batch in batches:
            for learners in batch.blocks(block_size(batch.catalogue_size)):
                seen, held = holdout.split(learners)
                allowed = eligibility.allowed(seen)
                scores, kept = observe(seen, allowed)
                picks = {name: best(each.values, allowed, eligibility.order, K) for name, each in scores.items()}
                ndcg = {name: ndcg_of(courses == held.course[:, None]) for name, courses in picks.items()}
                yield {"key": learners.key, "held_out": held.course, "time": held.time} | ndcg | kept

    if not (blocks := gather(holdout.learners(log), log.catalogue.ids, kernel)):
        return {}
    order = np.argsort(np.concatenate([block["key"] for block in blocks]))
    return {name: np.concatenate([block.pop(name) for block in blocks])[order] for name in list(blocks[0])}


def ndcg_of(hits: np.ndarray) -> np.ndarray:
    """Each learner's NDCG@10, given (learners, ranks) that is true at the rank of their one held-out course."""
    return ranking_measures(hits, np.ones(len(hits), int), K)["ndcg"]
