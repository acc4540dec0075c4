"""A small listwise ranker: one hidden layer and a linear path, added to a fixed weighted sum of the features."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from moocrec_spark.core.compiled import compiled
from moocrec_spark.models.blend.features import Candidates

MOST_EPOCHS = 50
CACHED_CANDIDATES = 2048
"""The hidden units of this many candidates fit in a core's cache."""
FEW_EXAMPLES, FEW_PENALTY = 500, 40
"""With fewer examples, a ranker would do worse than its prior unless it is held closer to it."""


class Schedule(NamedTuple):
    """How a ranker is fitted, with Adam."""

    steps: int
    batch: int
    rate: float
    """The first learning rate, which falls linearly to zero."""
    penalty: float
    """Weights are pulled to zero with the force of this many examples, so a small sample leaves the prior's order."""
    members: int = 4
    """How many rankers share out the hidden units. Each is fitted apart, and their mean is steadier than any one."""


@dataclass(frozen=True)
class Ranker:
    """Arrays of shape (features,) or (features, units) follow the order of the blend's feature names."""

    prior: np.ndarray
    """Fixed weights on the raw features. The other weights learn a correction to their sum."""
    mean: np.ndarray
    deviation: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    linear: np.ndarray

    @staticmethod
    def untrained(prior: np.ndarray) -> Ranker:
        """The prior alone."""
        zeros = np.zeros((len(prior), 1), np.float32)
        return Ranker(prior, zeros[:, 0], zeros[:, 0] + 1, zeros, zeros[0], zeros[0], zeros[:, 0])

    @staticmethod
    def mean_of(members: list[Ranker]) -> Ranker:
        """One ranker whose scores are the mean of theirs. They must have the same prior, mean and deviation."""
        return replace(
            members[0],
            hidden=np.hstack([member.hidden for member in members]),
            hidden_bias=np.hstack([member.hidden_bias for member in members]),
            output=np.hstack([member.output for member in members]) / len(members),
            linear=np.mean([member.linear for member in members], axis=0),
        )

    def scores(self, candidates: Candidates) -> np.ndarray:
        """(learners, candidates): logits, with minus infinity for an empty place."""
        weights, shifts = self._folded
        features = candidates.features.reshape(-1, len(self.mean))
        blocks = np.array_split(features, len(features) // CACHED_CANDIDATES + 1)
        logits = np.concatenate([_logits(weights @ block.T, shifts, self.output) for block in blocks])
        return _masked(logits, candidates)

    def gradients(self, candidates: Candidates, targets: np.ndarray) -> list[np.ndarray]:
        """The gradients of the mean cross-entropy for `hidden`, `hidden_bias`, `output` and `linear`.

        `targets` is (learners, candidates), and each of its rows sums to one.
        """
        weights, shifts = self._folded
        features = candidates.features.reshape(-1, len(self.mean))
        folded = weights @ features.T
        logits = _masked(_logits(folded, shifts, self.output), candidates)
        errors = (softmax(logits, axis=1) - targets).ravel() / np.float32(len(targets))
        by_output, sums = _pass_back(folded, shifts, errors)
        by_input = (folded @ features - sums[:, None] * self.mean) / self.deviation
        return [by_input[:-1].T * self.output, sums[:-1] * self.output, by_output, by_input[-1]]

    def falls(self, features: np.ndarray, changes: Sequence[tuple[list[int], np.ndarray]]) -> np.ndarray:
        """(changes, courses): how far the logits of some `features`, (features, courses), fall under each change.

        A change has the places of some features, and their other values, (those features, courses).
        """
        (weights, shifts), found = self._folded, np.empty((len(changes), features.shape[1]), features.dtype)
        for start in range(0, features.shape[1], CACHED_CANDIDATES):
            block = slice(start, start + CACHED_CANDIDATES)
            sums = weights @ features[:, block]
            found[:, block] = _logits(sums, shifts, self.output)
            for fall, (places, values) in zip(found, changes, strict=True):
                changed = weights[:, places] @ (values[:, block] - features[places, block])
                fall[block] -= _logits(np.add(changed, sums, out=changed), shifts, self.output)
        return found

    @property
    def _folded(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights on the raw features, (units + 1, features), and what to subtract, (units + 1,).

        The last row is the linear path with the prior. In this form the features are read only once.
        """
        weights = np.vstack([self.hidden.T, self.linear]) / self.deviation
        shifts = weights @ self.mean - np.append(self.hidden_bias, np.float32(0))
        weights[-1] += self.prior
        return weights, shifts


@compiled(fastmath=True)
def _logits(sums: np.ndarray, shifts: np.ndarray, output: np.ndarray) -> np.ndarray:
    """(courses,), in one pass over a ranker's folded `sums`, (units + 1, courses)."""
    logits = np.empty_like(sums[0])
    for i in range(len(logits)):
        logits[i] = sums[-1, i] - shifts[-1]
    for unit in range(len(output)):
        row, shift, weight = sums[unit], shifts[unit], output[unit]
        for i in range(len(logits)):
            logits[i] += weight * max(row[i] - shift, np.float32(0))
    return logits


@compiled(fastmath=True)
def _pass_back(sums: np.ndarray, shifts: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overwrite the folded `sums` with the logits' `errors`, or with 0 where a hidden unit is off.

    Gives each hidden unit's dot product with the errors, (units,), and the total of each new row, (units + 1,).
    """
    products, totals = np.zeros(len(sums) - 1, np.float32), np.zeros(len(sums), np.float32)
    for unit in range(len(products)):
        row, shift, product, total = sums[unit], shifts[unit], np.float32(0), np.float32(0)
        for i in range(len(errors)):
            error = errors[i] if row[i] > shift else np.float32(0)
            product, total, row[i] = product + (row[i] - shift) * error, total + error, error
        products[unit], totals[unit] = product, total
    for i in range(len(errors)):
        sums[-1, i] = errors[i]
        totals[-1] += errors[i]
    return products, totals


def _masked(logits: np.ndarray, candidates: Candidates) -> np.ndarray:
    return np.where(candidates.courses >= 0, logits.reshape(candidates.courses.shape), -np.inf)


def fit_ranker(
    candidates: Candidates,
    taken: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    schedule: Schedule,
    units: int,
    seed: int,
) -> Ranker:
    """`taken`, (learners, candidates), marks the held-out courses. Rows are drawn in proportion to their `weights`.

    A row with a weight must have a held-out course among its candidates.
    """
    random = np.random.default_rng(seed)
    usable = np.flatnonzero(weights)
    some = candidates.take(random.choice(usable, 1000))  # enough to standardise by
    seen, size = some.features[some.courses >= 0], len(prior)
    mean, deviation, units = seen.mean(axis=0), seen.std(axis=0).clip(min=0.05), math.ceil(units / schedule.members)
    steps = min(schedule.steps, MOST_EPOCHS * math.ceil(len(usable) / schedule.batch))
    penalty = (schedule.penalty if len(usable) >= FEW_EXAMPLES else max(schedule.penalty, FEW_PENALTY)) / len(usable)
    members, batches = [], []
    for _ in range(schedule.members):
        start = (random.normal(0, size**-0.5, (size, units)), np.zeros(units), np.zeros(units), np.zeros(size))
        members.append(Ranker(prior, mean, deviation, *(array.astype(np.float32) for array in start)))
        batches.append(random.choice(len(weights), (steps, schedule.batch), p=weights / weights.sum()))
    with ThreadPoolExecutor(os.process_cpu_count()) as threads:
        descend = partial(_descend, candidates, taken, schedule.rate, penalty)
        return Ranker.mean_of([*threads.map(descend, members, batches)])


def _descend(
    candidates: Candidates, taken: np.ndarray, first_rate: float, penalty: float, ranker: Ranker, batches: np.ndarray
) -> Ranker:
    """Adam's steps, one for each row of `batches`, which change the ranker's arrays in place."""
    arrays = [ranker.hidden, ranker.hidden_bias, ranker.output, ranker.linear]
    speeds, scales = [np.zeros_like(w) for w in arrays], [np.zeros_like(w) for w in arrays]
    for step, drawn in enumerate(batches, start=1):
        targets = taken[drawn] / taken[drawn].sum(axis=1, keepdims=True, dtype=np.float32)
        gradients, rate = ranker.gradients(candidates.take(drawn), targets), first_rate * (1 - step / len(batches))
        for array, gradient, speed, scale in zip(arrays, gradients, speeds, scales, strict=True):
            gradient += penalty * array
            speed += 0.1 * (gradient - speed)
            scale += 0.01 * (gradient**2 - scale)
            array -= rate * speed / (1 - 0.9**step) / (np.sqrt(scale / (1 - 0.99**step)) + 1e-8)
            array[np.abs(array) < 1e-10] = 0  # a dead unit's weights would become subnormal floats, which are slow
    return ranker
