"""Chooses a block of learners' courses. `score` and `evaluate` both go through here."""

from dataclasses import dataclass

import numpy as np

from moocrec_spark.config import Config
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.scores import Scorer, Scores
from moocrec_spark.recommend.pins import Pins
from moocrec_spark.recommend.selection import Selection, select


@dataclass(frozen=True)
class Chooser:
    rules: Eligibility
    pins: Pins | None

    @staticmethod
    def build(log: Log, config: Config, rules: Eligibility | None = None) -> Chooser:
        """`rules` that were built for the same catalogue at another time save building them again."""
        return Chooser(rules.on(log) if rules else Eligibility.build(log, config.rules), Pins.build(log, config))

    def choose(self, scorer: Scorer, learners: Histories, count: int) -> Selection:
        """The rules see every course that a learner took, and the scorer sees those that they did not drop."""
        allowed, kept = self.rules.allowed(learners), learners.kept()

        def score(rows: np.ndarray, remaining: np.ndarray) -> Scores:
            return scorer.score(kept if len(rows) == len(kept) else kept.take(rows), remaining)

        if self.pins is None:
            return select(score, allowed, self.rules, count)
        courses, places = self.pins.for_learners(kept, allowed)
        first = score(np.arange(len(kept)), allowed)
        # A new course needs no help from its pin where the model ranks it as high by itself.
        courses[(first.best(allowed, self.rules.order, self.pins.top - 1) == courses[:, -1:]).any(axis=1), -1] = -1
        again = lambda rows, remaining: first if remaining is allowed else score(rows, remaining)  # noqa: E731
        return select(again, allowed, self.rules, count, (courses, places))
