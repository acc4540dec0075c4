"""Every learner's list, in one pass over the histories: score, apply the rules, cut, and give reasons."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import Accumulator, AccumulatorParam
from pyspark.sql import DataFrame

from moocrec_spark.config import Config
from moocrec_spark.core.top import BLOCK_CELLS, block_size
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.histories import Histories, map_histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.contract import Context
from moocrec_spark.models.registry import RECOMMENDERS
from moocrec_spark.models.scores import Cause, Causes, Scorer
from moocrec_spark.recommend.reasons import KINDS, Explainer
from moocrec_spark.recommend.selection import select

SCHEMA = (
    "learner_id string, rank int, course_id string, score float, "
    "title string, predicted_rating float, reason string, because_of string"
)
EXAMPLES = 6
EXAMPLE_LENGTHS = (2, 8)
"""The report shows `EXAMPLES` histories of these lengths: long enough to say something, and short enough to read."""


@dataclass(frozen=True, order=True)
class Example:
    """A history beside its list, without the learner's id. Courses are catalogue numbers."""

    key: int
    history: list[int]
    courses: list[int]
    reasons: list[str]


@dataclass
class Tally:
    """What the lists add up to, gathered while they are written."""

    exposure: Any = 0
    """How many lists each course is in."""
    learners: int = 0
    short_lists: int = 0
    empty_lists: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    examples: list[Example] = field(default_factory=list)

    def __add__(self, other: "Tally") -> "Tally":
        total = Tally(**{name: value + getattr(other, name) for name, value in vars(self).items()})
        total.examples = sorted(total.examples)[:EXAMPLES]
        return total


class Tallying(AccumulatorParam[Tally]):
    def zero(self, value: Tally) -> Tally:
        return Tally()

    def addInPlace(self, value1: Tally, value2: Tally) -> Tally:
        return value1 + value2


@dataclass(frozen=True)
class Lister:
    """Makes the rows of the table for a block of learners."""

    scorer: Scorer
    eligibility: Eligibility
    explainer: Explainer
    titles: pa.Array
    top: int

    @staticmethod
    def build(log: Log, scorer: Scorer, config: Config) -> "Lister":
        eligibility, explainer = Eligibility.build(log, config.rules), Explainer.build(log, config.reasons)
        return Lister(scorer, eligibility, explainer, log.catalogue.titles, config.top)

    def lists(self, learners: Histories) -> tuple[pa.RecordBatch, Tally]:
        ids, allowed = self.eligibility.ids, self.eligibility.allowed(learners)
        scores = self.scorer.score(learners, allowed)
        picks = select(scores.values, allowed, self.eligibility, self.top)
        listed, picks = picks >= 0, picks.clip(min=0)
        values = scores.at(picks).clip(min=0)
        causes = scores.causes(picks).where(values > 0, Causes.all(Cause.FILL, picks))
        (row, rank), course = np.nonzero(listed), picks[listed]
        kind, reason, cited = self.explainer.explain(learners, row, course, Causes(*(part[listed] for part in causes)))
        rows = {
            "learner_id": learners.column("learner_id").take(row),
            "rank": (rank + 1).astype(np.int32),
            "course_id": ids.take(course),
            "score": values[listed],
            "title": self.titles.take(course),
            "predicted_rating": pa.array(scores.ratings(picks)[listed], pa.float32(), from_pandas=True),
            "reason": reason,
            "because_of": ids.take(pa.array(cited, mask=cited < 0)),
        }
        lengths = listed.sum(axis=1)
        shown = np.flatnonzero((learners.lengths >= EXAMPLE_LENGTHS[0]) & (learners.lengths <= EXAMPLE_LENGTHS[1]))
        tally = Tally(
            exposure=np.bincount(course, minlength=len(ids)),
            learners=len(learners),
            short_lists=int((lengths < self.top).sum()),
            empty_lists=int((lengths == 0).sum()),
            reasons=Counter(dict(zip(KINDS, np.bincount(kind).tolist(), strict=False))),
            examples=[
                Example(
                    int(learners.key[i]),
                    learners.course[learners.starts[i] : learners.starts[i + 1]].tolist(),
                    picks[i, : lengths[i]].tolist(),
                    reason.slice(lengths[:i].sum(), lengths[i]).to_pylist(),
                )
                for i in shown[:EXAMPLES]
            ],
        )
        return pa.record_batch(rows), tally


def recommendations(context: Context, tally: "Accumulator[Tally] | None" = None) -> DataFrame:
    """The lists of the model that the settings name, as a lazy DataFrame. Computing it adds to `tally`."""
    log, config = context.log, context.config
    lister = Lister.build(log, RECOMMENDERS[config.model].bind(context), config)
    # Explaining a list takes memory in the square of its length.
    size = min(block_size(len(log.catalogue)), max(BLOCK_CELLS // (8 * config.top**2), 16))

    def recommend(batches: Iterator[Histories]) -> Iterator[pa.RecordBatch]:
        for learners in batches:
            for block in learners.blocks(size):
                rows, counted = lister.lists(block)
                if tally is not None:
                    tally.add(counted)
                yield rows

    return map_histories(log.histories, log.catalogue.ids, recommend, SCHEMA)
