"""The passes that training makes, and the learning rate of each step. Every rank derives the same plan."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from moocrec_spark.config.method import Network

WARM_UP = 0.15
"""The share of a phase over which the learning rate rises to its peak. It then falls linearly to zero."""
FINISH_RATE = 0.3
"""The finish phase's peak learning rate, as a share of the main phase's."""
FINISH_SHARE = 0.5
"""The finish phase's number of epochs, as a share of the main phase's; half of that if it replays nights."""
NIGHTLY_EPOCHS = 0.25
"""The share of the usual epochs for a horizon in days, where trends decide more than the network does."""
REPLAYED = 6
"""The finish phase mixes each held-out example with at most this many others, so that they are not forgotten.
With n stages it is divided by n squared, since much more is then held out."""


@dataclass(frozen=True)
class Pass:
    """One epoch of one network, out of the `epochs` in its phase.

    `bpr` pretrains the embeddings. `main` trains without the held-out examples. `finish` continues from those weights
    through the held-out examples, one stage after another.
    """

    network: int
    phase: Literal["bpr", "main", "finish"]
    epoch: int
    epochs: int
    steps: int
    stage: int = 0
    share: float = 1.0
    """The share of the earlier stages' examples that this pass uses besides its own stage's."""

    @property
    def ends_phase(self) -> bool:
        return self.epoch == self.epochs - 1

    def rate(self, step: int, settings: Network) -> float:
        """The learning rate for this step of the pass."""
        if not settings.one_cycle:
            return settings.learning_rate
        done = (self.epoch + (step + 0.5) / self.steps) / self.epochs
        peak = settings.learning_rate * (FINISH_RATE if self.phase == "finish" else 1)
        return peak * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def weight_decay(settings: Network, examples: int) -> float:
    """The setting holds at 50,000 examples. Fewer overfit sooner and get more, by a tuned power law, down to 10,000."""
    return settings.weight_decay * (50_000 / max(examples, 10_000)) ** 0.7


def dropout(settings: Network, epochs: int) -> float:
    """The setting holds from 8 epochs on. Fewer leave less time to overfit, and dropout would only slow them."""
    return settings.dropout * min(1, epochs / 8)


def momentum(settings: Network) -> float:
    """The decay rate of Adam's first moment. At one cycle's high rates, less than the usual 0.9 learns sooner."""
    return 0.8 if settings.one_cycle else 0.9


def plan(settings: Network, examples: np.ndarray, distinct_share: float) -> list[Pass]:
    """Every pass, in order, given the numbers of examples over all ranks, (stages, networks).

    A step merges examples with the same prefix, so it takes twice as many if their `distinct_share` is under half.
    """
    # Tuned rules of thumb: more examples need fewer epochs (3 at 400,000) and bear larger batches (1,024 there).
    replays_nights = len(examples) > 2
    total = max(int(examples.sum() if replays_nights else examples[0].sum()), 1)
    usual = np.clip(round(3 * (400_000 / total) ** 0.5), 2, 10)
    epochs = settings.epochs or math.ceil(usual * (NIGHTLY_EPOCHS if replays_nights else 1))
    batch = settings.batch or int(np.clip(2 ** round(math.log2(1.6 * total**0.5) + (distinct_share < 0.5)), 64, 4096))
    passes, finishes = [], math.ceil(epochs * FINISH_SHARE * (0.5 if replays_nights else 1))
    for network, counts in enumerate(examples.T.tolist()):
        steps = max(1, math.ceil(counts[0] / batch))
        passes += [Pass(network, "bpr", i, settings.bpr_epochs, steps) for i in range(settings.bpr_epochs)]
        passes += [Pass(network, "main", i, epochs, steps) for i in range(epochs)]
        for stage in np.flatnonzero(counts[1:]).astype(int) + 1:
            earlier = sum(counts[:stage])
            replayed = min(earlier, REPLAYED * counts[stage] // (len(counts) - 1) ** 2)
            steps, share = math.ceil((counts[stage] + replayed) / batch), replayed / max(earlier, 1)
            passes += [Pass(network, "finish", i, finishes, steps, int(stage), share) for i in range(finishes)]
    return passes
