"""The rows of a block of learners' lists: choose the courses, and give each its score, rating and reason."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import AccumulatorParam

from moocrec_spark.config import Config
from moocrec_spark.core.arrays import offsets, ranges
from moocrec_spark.core.top import BLOCK_CELLS, block_size
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.dataset.twins import distinct_learners
from moocrec_spark.models.scores import Cause, Causes, Scorer
from moocrec_spark.recommend.chooser import Chooser
from moocrec_spark.recommend.reasons import KINDS, Explainer

SCHEMA = (
    "learner_id string, rank int, course_id string, score float, "
    "title string, predicted_rating float, reason string, because_of string, run_id string"
)


@dataclass
class Tally:
    """What the lists add up to, gathered while they are written."""

    exposure: Any = 0
    """(courses,): how many lists each course is in."""
    learners: int = 0
    short_lists: int = 0
    empty_lists: int = 0
    reasons: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: Tally) -> Tally:
        return Tally(**{name: value + getattr(other, name) for name, value in vars(self).items()})


class Tallying(AccumulatorParam[Tally]):
    def zero(self, value: Tally) -> Tally:
        return Tally()

    def addInPlace(self, value1: Tally, value2: Tally) -> Tally:
        return value1 + value2


@dataclass(frozen=True)
class Lister:
    scorer: Scorer
    chooser: Chooser
    explainer: Explainer
    titles: pa.Array
    run_ids: pa.Array
    top: int

    @staticmethod
    def build(log: Log, config: Config, scorer: Scorer, chooser: Chooser, explainer: Explainer) -> Lister:
        return Lister(
            scorer, chooser, explainer, log.catalogue.titles, log.catalogue.run_ids(log.summary.present), config.top
        )

    @property
    def _block_size(self) -> int:
        """How many learners to score at once. Explaining a list takes memory in the square of its length."""
        return min(block_size(len(self.titles)), max(BLOCK_CELLS // (8 * self.top**2), 16))

    def lists(self, learners: Histories) -> tuple[pa.RecordBatch, Tally]:
        """The rows, as `SCHEMA`, and what they add up to. Twins are scored and explained once."""
        firsts, twin = distinct_learners(learners)
        blocks = [self._rows(block) for block in learners.take(firsts).blocks(self._block_size)]
        lengths = np.concatenate([lengths for lengths, _ in blocks])
        row, source = ranges(offsets(lengths)[twin], lengths[twin])
        made, lengths = pa.concat_batches([rows for _, rows in blocks]).take(source), lengths[twin]
        course, kind = made["course"].to_numpy(), made["kind"].to_numpy()
        rows = {
            "learner_id": learners.column("learner_id").take(row),
            "rank": made["rank"],
            "course_id": self.chooser.rules.ids.take(course),
            "score": made["score"],
            "title": self.titles.take(course),
            **{name: made[name] for name in ("predicted_rating", "reason", "because_of")},
            "run_id": self.run_ids.take(course),
        }
        tally = Tally(
            exposure=np.bincount(course, minlength=len(self.titles)),
            learners=len(learners),
            short_lists=int((lengths < self.top).sum()),
            empty_lists=int((lengths == 0).sum()),
            reasons=Counter(dict(zip(KINDS, np.bincount(kind).tolist(), strict=False))),
        )
        return pa.record_batch(rows), tally

    def _rows(self, learners: Histories) -> tuple[np.ndarray, pa.RecordBatch]:
        """The length of each list, and the lists' rows, with each one's `course` number and `kind` of reason."""
        ids, chosen, pins = (
            self.chooser.rules.ids,
            self.chooser.choose(self.scorer, learners, self.top),
            self.chooser.pins,
        )
        listed, pinned = chosen.picks >= 0, chosen.pin >= 0
        values = (
            chosen.read(lambda scores, picks: scores.at(picks)).clip(min=0) * self.chooser.rules.appeal[chosen.picks]
        )
        causes = Causes(*chosen.read(lambda scores, picks: np.array(scores.causes(picks))))
        causes = causes.where(values > 0, Causes.all(Cause.FILL, chosen.picks))
        (row, rank), course = np.nonzero(listed), chosen.picks[listed]
        promoted = [each.reason for each in pins.promotions] if pins else []
        causes = Causes(*(part[listed] for part in causes))
        kind, reason, cited = self.explainer.explain(learners.kept(), row, course, causes, chosen.pin[listed], promoted)
        # Scores must fall down a list, so a pinned course takes that of the course below it.
        values = np.minimum.accumulate(np.where(pinned, np.inf, values * listed), axis=1)
        values = np.maximum.accumulate(np.where(pinned, 0, values)[:, ::-1], axis=1)[:, ::-1]
        rows = {
            "rank": (rank + 1).astype(np.int32),
            "course": course,
            "kind": kind,
            "score": values[listed].astype(np.float32),
            "predicted_rating": pa.array(
                chosen.read(lambda scores, picks: scores.ratings(picks))[listed], pa.float32(), from_pandas=True
            ),
            "reason": reason,
            "because_of": ids.take(pa.array(cited, mask=cited < 0)),
        }
        return listed.sum(axis=1), pa.record_batch(rows)
