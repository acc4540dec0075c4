"""The forgetting curve, and the weight of each course in a history (Cluster-CF Eq 1 and 2)."""

from dataclasses import dataclass

import numpy as np

from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Summary
from moocrec_spark.io.tables import DAY


def retention(age: np.ndarray) -> np.ndarray:
    """The fraction remembered at each `age`: Ebbinghaus's curve with the paper's constants (Cluster-CF Eq 1)."""
    return 1.84 / (np.log10(np.maximum(age, 1)) ** 1.25 + 1.84)


@dataclass(frozen=True)
class Memory:
    """Weighs enrolments by their rating and, if `forgetting` is on, by their age."""

    summary: Summary
    forgetting: bool

    def ages(self, seconds: np.ndarray, steps_back: np.ndarray) -> np.ndarray:
        """The t of Cluster-CF Eq 1, (events,): days with timestamps, steps back + 1 with positions, and otherwise 1."""
        if self.summary.clock == "timestamp":
            return seconds / DAY
        return steps_back + 1.0 if self.summary.clock == "position" else np.ones(len(seconds))

    def weigh(self, rating: np.ndarray, seconds: np.ndarray, steps_back: np.ndarray) -> np.ndarray:
        """Rating times retention (Cluster-CF Eq 2), for events that are `seconds` and `steps_back` old.

        All arrays are (events,). A blank rating counts as the mean. A scale that reaches zero is shifted to start at a
        tenth of its range, so that every weight is positive. With no ratings, the weight is the retention.
        """
        kept = retention(self.ages(seconds, steps_back)) if self.forgetting else np.ones(len(rating))
        scale = self.summary.ratings
        if scale is None:
            return kept
        lift = 0 if scale.low > 0 else ((scale.high - scale.low) / 10 or 1) - scale.low
        return kept * (np.where(np.isnan(rating), scale.mean, rating) + lift)

    def weights(self, learners: Histories) -> np.ndarray:
        """Each event's weight, (events,), as of the log's present."""
        return self.weigh(learners.rating, self.summary.now - learners.time, learners.steps_back)
