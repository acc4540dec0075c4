"""A small listwise ranker: one hidden layer and a linear path, added to the network's log-probability."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

STEPS = 700
BATCH = 256
RATE = 0.01
PENALTY = 20.0
"""Weights are pulled to zero with the force of this many examples, so a small sample leaves the network's order."""


class Candidates(NamedTuple):
    features: np.ndarray
    """Learners by candidates by features."""
    base: np.ndarray
    """The network's log-probability, and minus infinity for an empty place."""


@dataclass(frozen=True)
class Ranker:
    mean: np.ndarray
    deviation: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    linear: np.ndarray

    def scores(self, candidates: Candidates) -> np.ndarray:
        return candidates.base + self._forward(candidates.features)[0].reshape(candidates.base.shape)

    def gradients(self, candidates: Candidates, label: np.ndarray) -> list[np.ndarray]:
        """Of the mean softmax loss, for `hidden`, `hidden_bias`, `output` and `linear`."""
        added, inputs, units = self._forward(candidates.features)
        errors = softmax(candidates.base + added.reshape(candidates.base.shape), axis=1)
        errors[np.arange(len(label)), label] -= 1
        errors = errors.ravel() / np.float32(len(label))
        through = (units > 0) * errors[:, None]
        return [inputs.T @ through * self.output, errors @ (units > 0) * self.output, errors @ units, errors @ inputs]

    def _forward(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        inputs = (features.reshape(-1, len(self.mean)) - self.mean) / self.deviation
        units = inputs @ self.hidden
        units += self.hidden_bias
        np.maximum(units, 0, out=units)
        return units @ self.output + inputs @ self.linear, inputs, units


def fit_ranker(candidates: Candidates, label: np.ndarray, rows: np.ndarray, units: int, seed: int) -> Ranker:
    """Adam on those of the rows whose held-out course is among their candidates; `label` is its place there, or -1."""
    usable, random = rows[label[rows] >= 0], np.random.default_rng(seed)
    seen = candidates.features[usable[:2000]][np.isfinite(candidates.base[usable[:2000]])]
    size = seen.shape[1]
    start = (random.normal(0, size**-0.5, (size, units)), np.zeros(units), np.zeros(units), np.zeros(size))
    weights = [array.astype(np.float32) for array in start]
    ranker = Ranker(seen.mean(axis=0), seen.std(axis=0).clip(min=0.05), *weights)
    speeds, scales = [np.zeros_like(w) for w in weights], [np.zeros_like(w) for w in weights]
    steps = min(STEPS, 50 * math.ceil(len(usable) / BATCH))
    for step in range(1, steps + 1):
        drawn = random.choice(usable, BATCH)
        gradients = ranker.gradients(Candidates(candidates.features[drawn], candidates.base[drawn]), label[drawn])
        for weight, gradient, speed, scale in zip(weights, gradients, speeds, scales, strict=True):
            gradient += PENALTY / len(usable) * weight
            speed += 0.1 * (gradient - speed)
            scale += 0.01 * (gradient**2 - scale)
            weight -= RATE * (1 - step / steps) * speed / (1 - 0.9**step) / (np.sqrt(scale / (1 - 0.99**step)) + 1e-8)
    return ranker
