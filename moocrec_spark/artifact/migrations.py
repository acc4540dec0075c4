"""Brings the contents of an older model folder to the current format, one format at a time.

A step takes and gives the `model` entry of model.json, with its arrays in place. It spells out the names that its
format used, since the code's own may change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Stored = dict[str, Any]


def _name_the_parts(model: Stored) -> Stored:
    """Format 1 had a field for each part, and knew the ranker's features only by their place."""
    signals = ["sodnn", "cluster-cf", "next", "after the last two", "passed over", "soon after", "before", "in order"]
    signals += ["together", "like the last", "alike", "popular", "trending", "endings"]
    features = [name + ending for name in signals for ending in ("", " / best")]
    features += ["history length", "sodnn of the first candidate"]
    learned, ranker = {"profiles": model.pop("profiles"), "sodnn": model.pop("network")}, model.pop("ranker")
    if model["config"]["model"] == "blend":
        learned["blend"] = {
            "features": features,
            "candidate_shares": {"sodnn": 0.6, "cluster-cf": 0.2, "next": 0.1, "alike": 0.1},
            "ranker": ranker and ranker | {"prior": (np.array(features) == "sodnn").astype(np.float32)},
            "best_part": model["check"]["used"],
        }
    return model | {"learned": {name: part for name, part in learned.items() if part}}


STEPS: list[Callable[[Stored], Stored]] = [_name_the_parts]
"""The first leads from format 1 to 2. Add one whenever a stored field or setting is renamed or changes its meaning."""
FORMAT = len(STEPS) + 1


def migrate(model: Stored, format: int) -> Stored:
    for step in STEPS[format - 1 :]:
        model = step(model)
    return model
