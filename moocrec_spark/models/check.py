"""The check: how accurate a model is on what training held out."""

from dataclasses import dataclass, field

import numpy as np

from moocrec_spark.core.metrics import Estimate, Moments

K = 10
"""The length of the lists that are checked, whatever the length of those that are published."""
RIVALS = ("popular", "trending")
"""The simple lists that every model is checked against. The gate decides by the first."""


@dataclass(frozen=True)
class Check:
    """NDCG@10 on held-out data that nothing was fitted on. Courses that no rule would have allowed do not count."""

    used: str
    """What makes the lists: the model, or its best part when the blend stands back."""
    learners: int = 0
    """How many learners were tried. With none, the check measured nothing."""
    ndcg: dict[str, float] = field(default_factory=dict)
    """The mean NDCG of a list, for the model, its parts and the rivals, by name."""
    gain: Estimate | None = None
    """The paired difference between `used` and `popular`."""
    gain_over_trending: Estimate | None = None
    lists: int = 0
    """How many lists were tried: a learner has one for each replayed night on which they came."""
    new_lists: int = 0
    """How many of those were for learners with no history."""
    ndcg_new: dict[str, float] = field(default_factory=dict)
    ndcg_returning: dict[str, float] = field(default_factory=dict)
    by_night: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each replayed date: the number of `lists`, and each name's mean NDCG."""
    held_out: str = ""
    """What it was measured on, in words."""
    warning: str | None = None
    """Why the model is less than it might be, such as too few examples."""

    @staticmethod
    def of(ndcg: dict[str, np.ndarray], used: str, key: np.ndarray, new: np.ndarray, held_out: str) -> Check:
        """From each list's NDCG by name, its learner's key and whether they were new; all of shape (lists,).

        If no list of any kind held a course that was taken, nothing was measured.
        """
        if not any(values.any() for values in ndcg.values()):
            return Check(used, held_out=held_out)
        moments = Moments.of(ndcg, learner=key)

        def means(rows: np.ndarray) -> dict[str, float]:
            return {name: float(values[rows].mean()) for name, values in ndcg.items() if rows.any()}

        return Check(
            used,
            moments.learners,
            means(np.ones(len(key), bool)),
            gain=moments.difference(used, "popular"),
            gain_over_trending=moments.difference(used, "trending"),
            lists=len(key),
            new_lists=int(new.sum()),
            ndcg_new=means(new),
            ndcg_returning=means(~new),
            held_out=held_out,
        )
