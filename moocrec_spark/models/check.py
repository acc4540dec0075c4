"""Tries the model on the held-out courses: fits the ranker, decides whether it stands back, and gates the run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from moocrec_spark.config import Config
from moocrec_spark.config.policy import Gate
from moocrec_spark.core.errors import QualityError
from moocrec_spark.core.metrics import Estimate, Moments, ranking_measures
from moocrec_spark.core.top import best, block_size
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.histories import Histories, gather
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.blend.ranker import Candidates, Ranker, fit_ranker
from moocrec_spark.models.blend.scorer import Signals, SignalScores
from moocrec_spark.models.scores import Scorer, popular

K = 10
PARTS = ("sodnn", "cluster-cf")
FIT_ONLY_SHARE = 0.3
FEWEST_TO_FIT = 50


@dataclass(frozen=True)
class Check:
    """NDCG@10 on held-out courses that nothing was fitted on."""

    learners: int = 0
    ndcg: dict[str, float] = field(default_factory=dict)
    """Of the model, of its parts and of `popular`."""
    used: str = PARTS[0]
    """What makes the lists: the model, or the best part when the blend stands back."""
    gain: Estimate | None = None
    """Of what is used over `popular`, paired."""

    def enforce(self, gate: Gate) -> None:
        if not gate.enabled:
            return
        ending = "Nothing was published. Check the input, or set gate.enabled=false."
        if self.gain is None:
            if gate.floor:
                raise QualityError(f"gate.floor is set, but no course could be held out to measure. {ending}")
            return
        measured = f"On {self.learners:,} held-out courses the model's NDCG@{K} is {self.ndcg[self.used]:.3f}"
        if self.learners >= gate.min_learners and self.gain.high is not None and self.gain.high < 0:
            raise QualityError(f"{measured}, clearly under popularity's {self.ndcg['popular']:.3f}. {ending}")
        if self.ndcg[self.used] < gate.floor:
            raise QualityError(f"{measured}, under gate.floor ({gate.floor:g}). {ending}")


def probe(
    holdout: Holdout, eligibility: Eligibility, model: Signals | dict[str, Scorer], batches: Iterator[Histories]
) -> Iterator[dict[str, np.ndarray]]:
    """For each learner: when their held-out course was taken, each scorer's NDCG, and the blend's candidates."""
    for learners in batches:
        for block in learners.blocks(block_size(learners.catalogue_size)):
            seen, held = holdout.split(block)
            allowed, label = eligibility.allowed(seen), held.course[:, None]
            found = {"key": block.key, "time": held.time}
            if isinstance(model, Signals):
                parts = SignalScores(model, seen, allowed)
                proposal, scores = model.propose(parts), {name: parts[name] for name in (*PARTS, "popular")}
                matches = proposal.courses == label
                found |= proposal.candidates._asdict() | {"label": np.where(matches.any(1), matches.argmax(1), -1)}
            else:
                scores = {name: scorer.score(seen, allowed) for name, scorer in model.items()}
            hits = {name: best(part.values, allowed, eligibility.order, K) == label for name, part in scores.items()}
            yield found | {name: _ndcg(part) for name, part in hits.items()}


def check_model(log: Log, holdout: Holdout, model: Signals | Scorer, config: Config) -> tuple[Check, Ranker | None]:
    """`log` and `model` have not seen the held-out courses."""
    tried = model if isinstance(model, Signals) else {str(config.model): model, "popular": popular(log)}
    kernel = partial(probe, holdout, Eligibility.build(log, config.rules), tried)
    blocks = gather(holdout.learners(log), log.catalogue.ids, kernel)
    if not blocks:
        return Check(used=PARTS[0] if config.model == "blend" else config.model), None
    found = {name: np.concatenate([block.pop(name) for block in blocks]) for name in list(blocks[0])}
    if isinstance(model, Signals):
        return check_blend(found, log.summary.clock == "timestamp", config)
    return _checked(
        {name: found[name][np.argsort(found["key"])] for name in (config.model, "popular")}, config.model
    ), None


def check_blend(found: dict[str, np.ndarray], timed: bool, config: Config) -> tuple[Check, Ranker | None]:
    """Try each stretch of held-out courses on a ranker fitted on those before it. If it wins, fit on them all.

    With one stretch, a ranker fitted on little would speak for the final one, and chance would often decide.
    """
    order = np.lexsort((found["key"], found["time"] * timed))
    first = int(len(order) * FIT_ONLY_SHARE)
    cuts = np.linspace(first, len(order), int(np.clip(6000 // len(order), 3, 5)) + 1).astype(int)
    candidates, label = Candidates(found["features"], found["base"]), found["label"]
    fit = partial(fit_ranker, candidates, label, units=config.blend.hidden, seed=config.seed)
    ndcg = {name: found[name][order[first:]] for name in (*PARTS, "popular")}
    if (label[order[:first]] >= 0).sum() >= FEWEST_TO_FIT:
        scores = [
            fit(order[:start]).scores(Candidates(*(part[order[start:end]] for part in candidates)))
            for start, end in pairwise(cuts)
        ]
        ndcg["blend"] = _ndcg(np.argsort(-np.vstack(scores), axis=1, kind="stable") == label[order[first:], None])
    used = max((name for name in ndcg if name != "popular"), key=lambda name: ndcg[name].mean())
    return _checked(ndcg, used), fit(order) if used == "blend" else None


def _checked(ndcg: dict[str, np.ndarray], used: str) -> Check:
    moments = Moments.of(ndcg)
    return Check(moments.count, {name: moments.mean(name) for name in ndcg}, used, moments.difference(used, "popular"))


def _ndcg(hits: np.ndarray) -> np.ndarray:
    return ranking_measures(hits, np.ones(len(hits), int), K)["ndcg"]
