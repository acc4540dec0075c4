"""The training loop of one rank. One worker runs the same loop as many."""

import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from moocrec_spark.core.arrays import uniform
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.models.sodnn.examples import Batch, Examples, Softmax, courses_read, narrowed
from moocrec_spark.models.sodnn.inputs import Encoder
from moocrec_spark.models.sodnn.schedule import Pass, plan, weight_decay

if TYPE_CHECKING:
    from moocrec_spark.models.sodnn.trainer import SumOverRanks

Weights = dict[str, np.ndarray]
STEPS_BETWEEN_CLOCK_CHECKS = 100
VALIDATION_BATCH = 2048


@dataclass(frozen=True)
class Task:
    encoder: Encoder
    softmax: Softmax
    holdout: Holdout
    seed: int


@dataclass(frozen=True)
class Loss:
    network: int
    phase: str
    training: float | None
    validation: float | None


@dataclass
class Progress:
    """A checkpoint: all that is needed to go on, and in the end the result."""

    passes_done: int = 0
    steps_done: int = 0
    finished: bool = False
    trainer_state: list[np.ndarray] = field(default_factory=list)
    loss_totals: np.ndarray = field(default_factory=lambda: np.zeros(2))
    losses: list[Loss] = field(default_factory=list)
    before_finish: dict[int, Weights] = field(default_factory=dict)
    """Each network as it was before it saw the held-out courses."""
    final: dict[int, Weights] = field(default_factory=dict)

    @property
    def place(self) -> str:
        return f"pass {self.passes_done + 1}, step {self.steps_done}"


class Loop:
    def __init__(self, task: Task, shard: Histories, rank: int, sum_over_ranks: "SumOverRanks") -> None:
        from moocrec_spark.models.sodnn.network import SequenceNetwork
        from moocrec_spark.models.sodnn.trainer import Trainer

        self.task, self.rank, self.settings = task, rank, task.encoder.settings
        self.sum_over_ranks = sum_over_ranks
        self.examples = examples = Examples(task.encoder, task.softmax, shard, task.holdout.counts(shard))
        # Ranks that made different numbers of steps would wait for each other for ever, so they agree first.
        networks = task.encoder.networks
        counts = [np.bincount(examples.network[kept], minlength=networks) for kept in (~examples.held, examples.held)]
        seen, self.held_out = self._sum(np.array(counts)).tolist()
        self.passes = plan(self.settings, seen, self.held_out)
        self.network = SequenceNetwork(task.encoder, task.seed)
        self.network.course_bias.assign(np.log(task.softmax.popularity * shard.catalogue_size)[:, None] / 2)
        self.trainer = Trainer(self.network, sum_over_ranks, weight_decay(self.settings, sum(seen)))
        self.untrained = self.trainer.export_state() if networks > 1 else []

    def run(self, progress: Progress) -> Progress:
        """Go on from `progress` to the end, or until a checkpoint is due."""
        if progress.trainer_state:
            self.trainer.import_state(progress.trainer_state)
        deadline, steps = time.monotonic() + self.settings.checkpoint_seconds, 0
        for number, current in list(enumerate(self.passes))[progress.passes_done :]:
            if progress.steps_done == 0 and current.network != self.passes[max(number - 1, 0)].network:
                self.trainer.import_state(self.untrained)
            for examples in self._steps(number, current)[progress.steps_done :]:
                progress.loss_totals += self._step(number, current, progress.steps_done, examples)
                progress.steps_done, steps = progress.steps_done + 1, steps + 1
                if steps % STEPS_BETWEEN_CLOCK_CHECKS == 0 and self._sum(np.array([time.monotonic() > deadline]))[0]:
                    progress.trainer_state = self.trainer.export_state()
                    return progress
            self._end_pass(current, progress)
        progress.finished, progress.trainer_state = True, []
        return progress

    def _steps(self, number: int, current: Pass) -> list[np.ndarray]:
        examples, salt = self.examples, 2 * (self.task.seed + number)
        chosen = ~examples.held
        if current.phase == "finish":
            chosen = examples.held | (uniform(examples.keys, salt + 1) < current.share)
        return examples.deal(chosen & (examples.network == current.network), current.steps, salt)

    def _step(self, number: int, current: Pass, step: int, examples: np.ndarray) -> np.ndarray:
        batch = self._batch(examples, current.phase == "finish", (self.task.seed, number, step))
        seed = np.array([self.task.seed * 2**31 + self.rank, number * 2**31 + step])
        apply = self.trainer.bpr_step if current.phase == "bpr" else self.trainer.step
        return apply(batch, np.float32(current.rate(step, self.settings)), seed).numpy()

    def _batch(self, examples: np.ndarray, sees_held_out: bool, seed: tuple[int, ...]) -> Batch:
        """Over only the courses that some rank reads, so that a step's cost does not grow with the catalogue."""
        batch = self.examples.batch(examples, sees_held_out, seed)
        if not self.task.softmax.sampled:
            return batch
        return narrowed(batch, self._sum(courses_read(batch)) > 0, self.task.encoder.content)

    def _end_pass(self, current: Pass, progress: Progress) -> None:
        validation = self._validation_loss(current.network) if current.phase == "main" else None
        progress.losses.append(Loss(current.network, current.phase, _mean(progress.loss_totals), validation))
        progress.passes_done, progress.steps_done, progress.loss_totals = progress.passes_done + 1, 0, np.zeros(2)
        if current.ends_phase:
            progress.final[current.network] = self.network.export_weights()
            if current.phase == "main":
                progress.before_finish[current.network] = progress.final[current.network]

    def _validation_loss(self, network: int) -> float | None:
        examples = self.examples
        count = max(1, math.ceil(self.held_out[network] / VALIDATION_BATCH))
        steps = examples.deal(examples.held & (examples.network == network), count, self.task.seed)
        return _mean(np.sum([self.trainer.loss(self._batch(step, True, (self.task.seed,))) for step in steps], axis=0))

    def _sum(self, counts: np.ndarray) -> np.ndarray:
        return np.asarray(self.sum_over_ranks([counts.astype(np.int64)])[0])


def _mean(totals: np.ndarray) -> float | None:
    return float(totals[0] / totals[1]) if totals[1] else None
