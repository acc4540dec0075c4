"""A trained model: everything that a model folder stores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from moocrec_spark.config import Config
from moocrec_spark.dataset.log import Log, Summary
from moocrec_spark.io.tables import Course
from moocrec_spark.models.check import Check
from moocrec_spark.models.contract import Context
from moocrec_spark.models.registry import RECOMMENDERS
from moocrec_spark.models.scores import Scorer


@dataclass(frozen=True)
class TrainedModel:
    """It holds nothing about any one learner: neighbours and counts come from the log that it is bound to."""

    config: Config
    summary: Summary
    """Describes the log that it was trained on."""
    courses: list[Course]
    """The catalogue at training. A course's place here is its number in every array."""
    course_learners: np.ndarray
    """(courses,): each course's number of learners at training."""
    learned: dict[str, Any]
    """What each fitted part learned, by the part's name in the registry."""
    check: Check

    def bind(self, log: Log, config: Config) -> Scorer:
        """The scorer that `config.model` names, for this log."""
        return RECOMMENDERS[config.model].bind(Context(log, config, self.learned))
