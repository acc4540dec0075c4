"""The training loop of one rank. One worker runs the same loop as many."""

import math
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from moocrec_spark.core.arrays import uniform
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.models.sodnn.examples import Batch, Examples, Softmax, courses_read, narrowed
from moocrec_spark.models.sodnn.inputs import Encoder
from moocrec_spark.models.sodnn.schedule import Pass, dropout, plan, weight_decay

if TYPE_CHECKING:
    from moocrec_spark.models.sodnn.trainer import SumOverRanks

Weights = dict[str, np.ndarray]
"""One network's arrays, by name."""
STEPS_BETWEEN_CLOCK_CHECKS = 100
"""The ranks must agree on whether a checkpoint is due, which takes an allreduce, so they ask only this often."""
VALIDATION_BATCH = 2048


@dataclass(frozen=True)
class Task:
    """What every rank needs for training, apart from its learners."""

    encoder: Encoder
    softmaxes: list[Softmax]
    """One for each of the holdout's stages, and one for the whole log."""
    holdout: Holdout
    seed: int
    distinct_share: float
    """The number of different prefixes in the log's sample, over the number of its examples."""


@dataclass(frozen=True)
class Loss:
    """One pass's mean cross-entropy (or BPR loss). None where there were no examples, or it was not measured."""

    network: int
    phase: str
    training: float | None
    validation: float | None


@dataclass
class Progress:
    """A checkpoint: all that is needed to resume training, and, once `finished`, its result."""

    passes_done: int = 0
    steps_done: int = 0
    """Within the current pass."""
    finished: bool = False
    trainer_state: list[np.ndarray] = field(default_factory=list)
    loss_totals: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """The current pass's summed loss and summed example weight."""
    losses: list[Loss] = field(default_factory=list)
    weights: dict[tuple[int, int], Weights] = field(default_factory=dict)
    """By stage and network: the weights at the end of the stage. One that had nothing to train on is missing."""

    def weights_after(self, stage: int) -> list[Weights]:
        """Each network's weights, having seen nothing from a later stage."""
        return list({network: each for (done, network), each in sorted(self.weights.items()) if done <= stage}.values())

    @property
    def place(self) -> str:
        return f"pass {self.passes_done + 1}, step {self.steps_done}"


class Loop:
    """Trains on one rank's `learners`, in step with the other ranks.

    The course biases start at half the log of popularity, so that the untrained network mildly favours popular courses.
    """

    def __init__(self, task: Task, learners: Histories, rank: int, sum_over_ranks: SumOverRanks) -> None:
        from moocrec_spark.models.sodnn.network import SequenceNetwork
        from moocrec_spark.models.sodnn.trainer import Trainer

        self.task, self.rank, self.settings = task, rank, task.encoder.settings
        self.sum_over_ranks = sum_over_ranks
        self.examples = examples = Examples(task.encoder, task.softmaxes, learners, task.holdout.visible(learners))
        # Ranks that made different numbers of steps would wait for each other for ever, so they agree first.
        networks, stages = task.encoder.networks, range(len(task.softmaxes))
        self.counts = self._sum(
            np.array([np.bincount(examples.network[examples.stage == i], minlength=networks) for i in stages])
        )
        self.passes = plan(self.settings, self.counts, task.distinct_share)
        epochs = next(each.epochs for each in self.passes if each.phase == "main")
        self.network = SequenceNetwork(task.encoder, dropout(self.settings, epochs), task.seed)
        bias = np.log(task.softmaxes[0].popularity * learners.catalogue_size)[:, None] / 2
        self.network.weights["course_bias"].assign(bias)
        self.trainer = Trainer(self.network, sum_over_ranks, weight_decay(self.settings, self.counts[0].sum()))
        self.untrained = self.trainer.export_state() if networks > 1 else []

    def run(self, progress: Progress) -> Progress:
        """Resume from `progress` and update it, until training ends or a checkpoint is due."""
        if progress.trainer_state:
            self.trainer.import_state(progress.trainer_state)
        deadline, steps = time.monotonic() + self.settings.checkpoint_seconds, 0
        for number, current in list(enumerate(self.passes))[progress.passes_done :]:
            if progress.steps_done == 0 and current.network != self.passes[max(number - 1, 0)].network:
                self.trainer.import_state(self.untrained)
            for batches in self._pass(number, current, progress.steps_done):
                progress.loss_totals += self._step(number, current, progress.steps_done, batches)
                progress.steps_done, steps = progress.steps_done + 1, steps + 1
                if steps % STEPS_BETWEEN_CLOCK_CHECKS == 0 and self._sum(np.array([time.monotonic() > deadline]))[0]:
                    progress.trainer_state = self.trainer.export_state()
                    return progress
            self._end_pass(current, progress)
        progress.finished, progress.trainer_state = True, []
        return progress

    def _pass(self, number: int, current: Pass, first_step: int) -> Iterator[list[Batch]]:
        """This rank's batches for each step of pass `number`, from `first_step` on."""
        examples, salt = self.examples, 2 * (self.task.seed + number)
        chosen = examples.stage == current.stage
        if current.stage:
            chosen |= (examples.stage < current.stage) & (uniform(examples.keys, salt + 1) < current.share)
        steps = examples.deal(chosen & (examples.network == current.network), current.steps, salt)[first_step:]
        seeds = [(self.task.seed, number, step) for step in range(first_step, current.steps)]
        return self._batches(steps, current.stage, seeds)

    def _step(self, number: int, current: Pass, step: int, batches: list[Batch]) -> np.ndarray:
        seed = np.array([self.task.seed * 2**31 + self.rank, number * 2**31 + step])
        apply = self.trainer.bpr_step if current.phase == "bpr" else self.trainer.step
        return apply(batches, np.float32(current.rate(step, self.settings)), seed).numpy()

    def _batches(self, steps: list[np.ndarray], stage: int, seeds: Iterable[tuple[int, ...]]) -> Iterator[list[Batch]]:
        """The batches for each step's example indices. The next step's are built while TensorFlow works.

        With a sampled softmax, they are narrowed to the courses that some rank reads, which bounds their cost. That
        takes an allreduce, which only this thread may start.
        """
        sampled, content = self.task.softmaxes[stage].sampled, self.task.encoder.content

        def build(examples: np.ndarray, seed: tuple[int, ...]) -> list[Batch]:
            batches = self.examples.batches(examples, self.trainer.batches_per_step, stage, seed)
            return batches if sampled else self.trainer.as_tensors(batches)

        with ThreadPoolExecutor(1) as builder:
            for batches in builder.map(build, steps, seeds, buffersize=1):
                yield narrowed(batches, self._sum(courses_read(batches)) > 0, content) if sampled else batches

    def _end_pass(self, current: Pass, progress: Progress) -> None:
        validation = self._validation_loss(current.network) if current.phase == "main" else None
        progress.losses.append(Loss(current.network, current.phase, _mean(progress.loss_totals), validation))
        progress.passes_done, progress.steps_done, progress.loss_totals = progress.passes_done + 1, 0, np.zeros(2)
        if current.ends_phase:
            progress.weights[current.stage, current.network] = self.network.export_weights()

    def _validation_loss(self, network: int) -> float | None:
        examples = self.examples
        count = max(1, math.ceil(self.counts[1, network] / VALIDATION_BATCH))
        steps = examples.deal((examples.stage == 1) & (examples.network == network), count, self.task.seed)
        losses = map(self.trainer.loss, self._batches(steps, 1, [(self.task.seed,)] * count))
        return _mean(np.sum([*losses], axis=0))

    def _sum(self, counts: np.ndarray) -> np.ndarray:
        """Sum integers over all ranks. Every rank must call this at the same point."""
        return np.asarray(self.sum_over_ranks([counts.astype(np.int64)])[0])


def _mean(totals: np.ndarray) -> float | None:
    return float(totals[0] / totals[1]) if totals[1] else None
