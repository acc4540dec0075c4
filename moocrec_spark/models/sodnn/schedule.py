"""The passes that training makes, and the learning rate of each step. Every rank derives the same plan."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from moocrec_spark.config.method import Network

WARM_UP = 0.15
FINISH_RATE = 0.3
"""The highest rate of the finish, as a share of that of the main run."""
FINISH_SHARE = 0.5
REPLAYED = 6
"""The finish mixes each held-out example with at most this many others."""


@dataclass(frozen=True)
class Pass:
    """`main` passes leave the held-out examples out. The `finish` goes on from those weights, and includes them."""

    network: int
    phase: Literal["bpr", "main", "finish"]
    epoch: int
    epochs: int
    steps: int
    share: float = 1.0
    """The share that it takes of the examples that are not held out."""

    @property
    def ends_phase(self) -> bool:
        return self.epoch == self.epochs - 1

    def rate(self, step: int, settings: Network) -> float:
        if not settings.one_cycle:
            return settings.learning_rate
        done = (self.epoch + (step + 0.5) / self.steps) / self.epochs
        peak = settings.learning_rate * (FINISH_RATE if self.phase == "finish" else 1)
        return peak * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def weight_decay(settings: Network, examples: int) -> float:
    return settings.weight_decay * (50_000 / max(examples, 10_000)) ** 0.7


def plan(settings: Network, examples: list[int], held_out: list[int]) -> list[Pass]:
    """The passes for each network, given its numbers of examples over all ranks."""
    # More examples need fewer passes and bear larger steps.
    total = max(sum(examples), 1)
    epochs = settings.epochs or int(np.clip(round(5 * (400_000 / total) ** 0.35), 2, 12))
    batch = settings.batch or int(np.clip(2 ** round(math.log2(1.6 * total**0.5)), 64, 4096))
    passes = []
    for network, (count, held) in enumerate(zip(examples, held_out, strict=True)):
        steps = max(1, math.ceil(count / batch))
        replayed = min(count, REPLAYED * held)
        finishes = math.ceil(epochs * FINISH_SHARE) if held else 0
        finish_steps = math.ceil((held + replayed) / batch)
        passes += [Pass(network, "bpr", i, settings.bpr_epochs, steps) for i in range(settings.bpr_epochs)]
        passes += [Pass(network, "main", i, epochs, steps) for i in range(epochs)]
        passes += [
            Pass(network, "finish", i, finishes, finish_steps, replayed / max(count, 1)) for i in range(finishes)
        ]
    return passes
