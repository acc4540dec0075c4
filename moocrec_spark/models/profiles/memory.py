"""The forgetting curve and the weight of each course in a history (Eq 1 and 2)."""

from dataclasses import dataclass

import numpy as np

from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Summary
from moocrec_spark.io.tables import DAY


def retention(age: np.ndarray) -> np.ndarray:
    """Eq 1, as a fraction."""
    return 1.84 / (np.log10(np.maximum(age, 1)) ** 1.25 + 1.84)


@dataclass(frozen=True)
class Memory:
    summary: Summary
    forgetting: bool

    def ages(self, seconds: np.ndarray, steps_back: np.ndarray) -> np.ndarray:
        """Eq 1's t: days where the log has timestamps, and otherwise steps back plus one."""
        if self.summary.clock == "timestamp":
            return seconds / DAY
        return steps_back + 1.0 if self.summary.clock == "position" else np.ones(len(seconds))

    def weigh(self, rating: np.ndarray, seconds: np.ndarray, steps_back: np.ndarray) -> np.ndarray:
        """Eq 2. A blank rating counts as the mean, and a scale that reaches zero is lifted above it."""
        kept = retention(self.ages(seconds, steps_back)) if self.forgetting else np.ones(len(rating))
        scale = self.summary.ratings
        if scale is None:
            return kept
        lift = 0 if scale.low > 0 else ((scale.high - scale.low) / 10 or 1) - scale.low
        return kept * (np.where(np.isnan(rating), scale.mean, rating) + lift)

    def weights(self, learners: Histories) -> np.ndarray:
        """Each event's weight now."""
        return self.weigh(learners.rating, self.summary.now - learners.time, learners.steps_back)
