"""How a new blend is put together, for the next course and for a horizon in days.

The numbers were chosen on validation splits of public logs; docs/method.md says what each choice gave.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from moocrec_spark.config import Config
from moocrec_spark.models.blend.features import FORMULA, Design
from moocrec_spark.models.blend.ranker import Schedule
from moocrec_spark.models.contract import Signal


@dataclass(frozen=True)
class Recipe:
    horizon: str
    other_features: tuple[str, ...]
    """Those that belong to no one signal."""
    candidate_shares: dict[str, float]
    filler: str
    newcomer_shares: dict[str, float]
    formula: dict[str, float]
    prior: dict[str, float]
    """Weights on some features. The ranker learns to correct them, or leaves them if it has too few examples."""
    schedule: Schedule
    fewest_examples: int
    """With fewer lists that hold a course that was taken, a ranker does no better than its prior alone."""
    tunes: tuple[str, ...]
    """The sections of the settings that its signals read."""
    example_half_life: float = float("inf")
    """In days."""
    links_per_candidate: int | None = None

    def design(self, signals: Mapping[str, Signal]) -> Design:
        """With the features of every signal that suits the horizon."""
        suited = {name: signal for name, signal in signals.items() if signal.horizon in (self.horizon, "any")}
        features = [*(name + view for name, signal in suited.items() for view in signal.views), *self.other_features]
        return Design(
            features, self.candidate_shares, self.filler, self.newcomer_shares, self.formula, self.links_per_candidate
        )


NEXT = Recipe(
    "next",
    other_features=("history length", "sodnn of the first candidate"),
    candidate_shares={"sodnn": 0.6, "cluster-cf": 0.2, "next": 0.1, "alike": 0.1},
    filler="popular",
    newcomer_shares={"sodnn": 0.75, "recent share": 0.25},
    formula={},
    prior={"sodnn": 1},
    schedule=Schedule(steps=350, batch=64, rate=0.02, penalty=20),
    fewest_examples=50,
    tunes=("neighbours", "network", "blend"),
)
DAYS = Recipe(
    "days",
    other_features=("history length", "new learner", "days visited", "days away", FORMULA),
    candidate_shares={
        "follows 120": 0.3,
        "taken with 5": 0.2,
        "taken with, cosine": 0.16,
        "alike": 0.1,
        "trend 1": 0.12,
        "trend 3": 0.16,
        "crowd, same visit": 0.06,
    },
    filler="trend 30",
    newcomer_shares={},
    formula={
        "steady trend 1": 1,
        "steady trend 30": 0.5,
        "follows 120": 1,
        "taken with 5": 1,
        "taken with, cosine": 0.5,
        "alike": 0.1,
    },
    prior={FORMULA: 1},
    schedule=Schedule(steps=350, batch=192, rate=0.04, penalty=10),
    fewest_examples=200,
    tunes=("network", "blend"),
    example_half_life=120,
    links_per_candidate=12,
)


def recipe_for(config: Config) -> Recipe:
    if not isinstance(config.horizon, int):
        return NEXT
    # A longer horizon's cuts overlap, so its examples say less than their number suggests.
    return replace(DAYS, schedule=DAYS.schedule._replace(penalty=DAYS.schedule.penalty * min(config.horizon, 4)))
