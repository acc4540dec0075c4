"""A small listwise ranker: one hidden layer and a linear path, added to a fixed weighted sum of the features."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from moocrec_spark.models.blend.features import Candidates

STEPS = 700
BATCH = 256
RATE = 0.01
"""Adam's first learning rate, which falls linearly to zero."""
PENALTY = 20.0
"""Weights are pulled to zero with the force of this many examples, so a small sample leaves the prior's order."""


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

    def scores(self, candidates: Candidates) -> np.ndarray:
        """(learners, candidates): logits, with minus infinity for an empty place."""
        return self._forward(candidates)[0]

    def gradients(self, candidates: Candidates, label: np.ndarray) -> list[np.ndarray]:
        """The gradients of the mean softmax loss for `hidden`, `hidden_bias`, `output` and `linear`."""
        logits, inputs, units = self._forward(candidates)
        errors = softmax(logits, axis=1)
        errors[np.arange(len(label)), label] -= 1
        errors = errors.ravel() / np.float32(len(label))
        through = (units > 0) * errors[:, None]
        return [inputs.T @ through * self.output, errors @ (units > 0) * self.output, errors @ units, errors @ inputs]

    def _forward(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        features = candidates.features.reshape(-1, len(self.mean))
        inputs = (features - self.mean) / self.deviation
        units = inputs @ self.hidden
        units += self.hidden_bias
        np.maximum(units, 0, out=units)
        logits = features @ self.prior + (units @ self.output + inputs @ self.linear)
        return np.where(candidates.courses >= 0, logits.reshape(candidates.courses.shape), -np.inf), inputs, units


def fit_ranker(
    candidates: Candidates, label: np.ndarray, rows: np.ndarray, prior: np.ndarray, units: int, seed: int
) -> Ranker:
    """Fit on these rows with Adam. `label` is the place of each row's held-out course among its candidates, or -1."""
    usable, random = rows[label[rows] >= 0], np.random.default_rng(seed)
    first = candidates.take(usable[:2000])  # enough to standardise by
    seen, size = first.features[first.courses >= 0], len(prior)
    start = (random.normal(0, size**-0.5, (size, units)), np.zeros(units), np.zeros(units), np.zeros(size))
    weights = [array.astype(np.float32) for array in start]
    ranker = Ranker(prior, seen.mean(axis=0), seen.std(axis=0).clip(min=0.05), *weights)
    speeds, scales = [np.zeros_like(w) for w in weights], [np.zeros_like(w) for w in weights]
    steps = min(STEPS, 50 * math.ceil(len(usable) / BATCH))  # at most 50 epochs
    for step in range(1, steps + 1):
        drawn = random.choice(usable, BATCH)
        gradients = ranker.gradients(candidates.take(drawn), label[drawn])
        for weight, gradient, speed, scale in zip(weights, gradients, speeds, scales, strict=True):
            gradient += PENALTY / len(usable) * weight
            speed += 0.1 * (gradient - speed)
            scale += 0.01 * (gradient**2 - scale)
            weight -= RATE * (1 - step / steps) * speed / (1 - 0.9**step) / (np.sqrt(scale / (1 - 0.99**step)) + 1e-8)
    return ranker
