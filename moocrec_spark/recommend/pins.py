"""Courses that get a place whatever their score: promotions, and newly opened courses."""

from dataclasses import dataclass

import numpy as np

from moocrec_spark.config import Config
from moocrec_spark.core.arrays import Sparse, indicator
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.io.tables import DAY, Promotion
from moocrec_spark.models.links import Links

SUITED_SHARE = 0.15
"""A new course goes to at most about this share of the learners: those whose courses are most like it."""
JUDGING_LEARNERS = 5000
MOST_NEW_COURSES = 500
SHORTEST_LIST = 3
"""A shorter list has no low place to give away."""


@dataclass(frozen=True)
class Pins:
    """The pins' columns are the promotions, in order, and then one for a new course."""

    promotions: list[Promotion]
    promoted: np.ndarray
    """(promotions,): their courses' numbers."""
    new: np.ndarray
    """(new courses,): their numbers."""
    likeness: Links
    """Scores a learner against each new course, by the subjects and title words of their courses."""
    thresholds: np.ndarray
    """(new courses,): the least score at which a course suits a learner."""
    top: int

    @staticmethod
    def build(log: Log, config: Config) -> Pins | None:
        """None if nothing is pinned at the log's present."""
        catalogue, present, rules = log.catalogue, log.summary.present, config.rules
        current = [each for each in log.promotions if each.holds_at(present)]
        promotions = sorted(each for each in current if each.rank <= config.top and each.course_id in catalogue.numbers)
        age = (present - catalogue.first_opened) / DAY
        is_new = log.available & (age >= 0) & (age < rules.new_days) & (log.counts.learners < rules.new_learners)
        new = np.flatnonzero(is_new & (config.top >= SHORTEST_LIST))
        new = new[np.argsort(age[new], kind="stable")[:MOST_NEW_COURSES]]
        if not (promotions or len(new)):
            return None
        likeness = Links(Sparse(catalogue.topics @ catalogue.topics[new].T), decay=0.9)
        judging = log.sample.take(np.arange(min(JUDGING_LEARNERS, len(log.sample)))).kept()
        thresholds = np.quantile((likeness.weights(judging) @ likeness.strength).toarray(), 1 - SUITED_SHARE, axis=0)
        promoted = np.array([catalogue.numbers[each.course_id] for each in promotions], np.int32)
        return Pins(promotions, promoted, new, likeness, thresholds.clip(min=1e-6), config.top)

    def for_learners(self, learners: Histories, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pinned courses (-1 for none) and their places from 0, each (learners, pins)."""
        courses = np.full((len(learners), len(self.promotions) + 1), -1, np.int32)
        for column, (promotion, course) in enumerate(zip(self.promotions, self.promoted, strict=True)):
            meant = np.ones(len(learners), bool)
            for name, value in (("job", promotion.job), ("company", promotion.company)):
                meant &= value is None or indicator(learners.column(name), [value]).toarray()[:, 0] > 0
            courses[meant, column] = course
        if len(self.new):
            suits = (self.likeness.weights(learners) @ self.likeness.strength).toarray()
            suits *= allowed[:, self.new] & (suits >= self.thresholds * np.float32(0.9999))
            courses[:, -1] = np.where(suits.any(axis=1), self.new[suits.argmax(axis=1)], -1)
        places = [*(each.rank - 1 for each in self.promotions), self.top - 1]
        return courses, np.tile(np.array(places, np.int32), (len(learners), 1))
