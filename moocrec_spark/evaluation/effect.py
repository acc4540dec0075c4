"""The statistics of an experiment with two arms: rates, their differences, and how long there is still to wait.

Learners are what was randomised, so every interval treats a learner, not an enrolment, as one observation.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from moocrec_spark.core.metrics import Z_95, Estimate

COUNTS = ("learners", "enrolments", "completions", "on_list", "early")
"""What is counted for each learner. `learners` is 1, and `early` is the enrolments in the first half of the period."""
RATES = {
    "enrolments": ("enrolments", "learners"),
    "completions": ("completions", "learners"),
    "hit_rate": ("on_list", "enrolments"),
}
"""The two counts that each rate is the ratio of."""
FEWEST_EXPECTED = 20
"""With fewer active learners than this to expect in the smaller arm, the normal approximation is not to be trusted."""
ERRORS_FOR_POWER = 2.8
"""A true difference of this many standard errors is found four times in five."""
LONGEST_WAIT = 365

Standing = Literal["better", "worse", "no difference", "too early", "no control"]


@dataclass(frozen=True)
class Arm:
    """The sums that describe one arm's learners. Spark adds them up, and `+` merges two groups."""

    products: np.ndarray
    """(COUNTS, COUNTS): over learners, the sum of each product of two counts."""
    active: int
    """The number of learners with an enrolment."""

    @staticmethod
    def of(counts: np.ndarray) -> Arm:
        """From each learner's counts, of shape (learners, COUNTS)."""
        return Arm(counts.T.astype(float) @ counts, int(np.count_nonzero(counts[:, COUNTS.index("enrolments")])))

    def __add__(self, other: Arm) -> Arm:
        return Arm(self.products + other.products, self.active + other.active)

    def total(self, count: str, times: str = "learners") -> float:
        """The sum over learners of one of `COUNTS`, or of its product with another."""
        return float(self.products[COUNTS.index(count), COUNTS.index(times)])

    def value(self, rate: str) -> float:
        above, below = RATES[rate]
        return self.total(above) / self.total(below)

    def spread(self, rate: str) -> float:
        """The variance of one of `RATES`, times the number of learners, by the delta method."""
        (above, below), value, learners = RATES[rate], self.value(rate), self.total("learners")
        squares = self.total(above, above) - 2 * value * self.total(above, below) + value**2 * self.total(below, below)
        return max(squares, 0) / max(learners - 1, 1) * (learners / self.total(below)) ** 2

    def estimate(self, rate: str) -> Estimate | None:
        """One of `RATES`. None if there is nothing to divide by, and with no interval if few learners were active."""
        if not self.total(RATES[rate][1]):
            return None
        value, half = self.value(rate), Z_95 * math.sqrt(self.spread(rate) / self.total("learners"))
        if self.active < FEWEST_EXPECTED:
            return Estimate(value)
        return Estimate(value, max(value - half, 0), min(value + half, 1 if rate == "hit_rate" else math.inf))


@dataclass(frozen=True)
class Experiment:
    """Two arms, each with at least one learner, that were followed for `days`."""

    model: Arm
    control: Arm
    days: float

    def difference(self, rate: str) -> Estimate | None:
        """The model's rate less the control's. It has no interval while there are too few enrolments for one."""
        if not all(arm.total(RATES[rate][1]) for arm in (self.model, self.control)):
            return None
        value, half = self.model.value(rate) - self.control.value(rate), Z_95 * math.sqrt(sum(self._variances(rate)))
        return Estimate(value, value - half, value + half) if self._expected >= FEWEST_EXPECTED else Estimate(value)

    def lift(self) -> Estimate | None:
        """The difference in enrolments a learner, as a share of the control's. The interval is Fieller's."""
        ours, theirs = self.model.value("enrolments"), self.control.value("enrolments")
        if not theirs:
            return None
        our_margin, their_margin = (Z_95**2 * variance for variance in self._variances("enrolments"))
        if self._expected < FEWEST_EXPECTED or theirs**2 <= their_margin:
            return Estimate(ours / theirs - 1)
        root = math.sqrt(ours**2 * their_margin + (theirs**2 - their_margin) * our_margin)
        low, high = ((ours * theirs + each) / (theirs**2 - their_margin) - 1 for each in (-root, root))
        return Estimate(ours / theirs - 1, max(low, -1), high)

    def standing(self, smallest_lift: float) -> Standing:
        """What enrolments a learner allow us to say, if a lift under `smallest_lift` would not matter."""
        gain = self.difference("enrolments")
        if gain is None or gain.low is None or gain.high is None:
            return "too early"
        if gain.low > 0 or gain.high < 0:
            return "better" if gain.low > 0 else "worse"
        margin = smallest_lift * self.control.value("enrolments")
        return (
            "no difference" if max(-gain.low, gain.high) < margin or self._growth(smallest_lift) <= 1 else "too early"
        )

    def more_days(self, smallest_lift: float) -> int | None:
        """The days until that lift would be found four times in five. None if over a year, or if nobody enrolled."""
        days = self.days * (self._growth(smallest_lift) - 1)
        return max(math.ceil(days), 1) if days <= LONGEST_WAIT else None

    @property
    def _expected(self) -> float:
        """How many of the smaller arm's learners would be active, if the lists made no difference."""
        both, sizes = self.model + self.control, (self.model.total("learners"), self.control.total("learners"))
        return both.active * min(sizes) / sum(sizes)

    def _variances(self, rate: str) -> list[float]:
        """The variance of the rate in each arm.

        A few learners make most enrolments. A small arm that happens to lack them looks both worse and steadier than
        it is, which would pass for a lift. So neither arm's spread is taken to be under that of both together.
        """
        pooled = (self.model + self.control).spread(rate)
        return [max(arm.spread(rate), pooled) / arm.total("learners") for arm in (self.model, self.control)]

    def _growth(self, lift: float) -> float:
        """How many times as long as it has run the experiment must run, to find this lift.

        Time averages out only chance. Some learners are always keener than others, and that part of the variance
        stays. It shows as the covariance between a learner's enrolments in the two halves of the period.
        """
        both = self.model + self.control
        if not both.active:
            return math.inf
        learners, mean = both.total("learners"), both.value("enrolments")
        early = both.total("early") / learners
        together = (both.total("early", "enrolments") - both.total("early", "early")) / learners
        lasting = min(max(4 * (together - early * (mean - early)), 0), both.spread("enrolments"))
        sizes = 1 / self.model.total("learners") + 1 / self.control.total("learners")
        room = (lift * mean / ERRORS_FOR_POWER) ** 2 / sizes - lasting
        passing = both.spread("enrolments") - lasting
        return max(passing / room, FEWEST_EXPECTED / self._expected) if room > 0 else math.inf
