"""SODNN on the executors: each course's chance of being the learner's next."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.scores import Cause, Causes, Scores
from moocrec_spark.models.sodnn.inputs import Encoder, Inputs, Prefixes
from moocrec_spark.models.sodnn.loop import Weights
from moocrec_spark.models.sodnn.runtime import start_tensorflow

EXPLAINING_COURSES = 4
"""How many of the latest courses are tried as the cause of a recommendation."""
LOWEST_LOGIT = np.float32(-60)
"""Under the highest. Lower still would give subnormal chances, which are slow."""
CACHED_CELLS = 100_000
"""The softmax makes several passes, over about as many cells as stay in a core's cache."""


class Loaded:
    """One network, ready to score."""

    def __init__(self, encoder: Encoder, weights: Weights) -> None:
        start_tensorflow()
        import tensorflow as tf

        from moocrec_spark.models.sodnn.network import INPUTS, SequenceNetwork

        network = SequenceNetwork(encoder, seed=0)
        network.import_weights(weights)
        vectors = network.vectors(encoder.all_courses)
        self.embeddings, self.outputs = vectors.embeddings.numpy(), vectors.outputs.numpy()
        self.average_output = self.outputs.mean(axis=0)
        self.queries = tf.function(
            lambda inputs: network.call(inputs, vectors), input_signature=[INPUTS], autograph=False
        )


@dataclass(frozen=True)
class Sodnn:
    encoder: Encoder
    weights: list[Weights]

    @cached_property
    def networks(self) -> list[Loaded]:
        return [Loaded(self.encoder, weights) for weights in self.weights]

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return NetworkScores(self, learners, allowed)


def _softmax(logits: np.ndarray, allowed: np.ndarray) -> None:
    """In place. The exponential is NumPy's, since Numba's is not vectorised."""
    _lower_to_zero(logits, allowed)
    np.exp(logits, out=logits)
    _scale_to_one(logits)


@njit(cache=True, nogil=True)
def _lower_to_zero(logits: np.ndarray, allowed: np.ndarray) -> None:
    """So that each row's highest allowed logit is 0. A maximum is vectorised over integers, and not over floats."""
    for row in range(len(logits)):
        values, open_to = logits[row], allowed[row]
        bits, highest = values.view(np.int32), np.int32(-(2**31))
        for i in range(len(bits)):
            ordered = np.int32(bits[i] ^ (bits[i] >> 31 & 0x7FFFFFFF))
            highest = max(highest, ordered if open_to[i] else np.int32(-(2**31)))
        top = np.int32(highest ^ (highest >> 31 & 0x7FFFFFFF)).view(np.float32)
        for i in range(len(values)):
            lowered = values[i] - top
            values[i] = lowered if open_to[i] & (lowered > LOWEST_LOGIT) else LOWEST_LOGIT


@njit(cache=True, nogil=True, fastmath=True)
def _scale_to_one(chances: np.ndarray) -> None:
    for row in range(len(chances)):
        values, total = chances[row], np.float32(0)
        for i in range(len(values)):
            total += values[i]
        for i in range(len(values)):
            values[i] *= np.float32(1) / total


class NetworkScores(Scores):
    def __init__(self, model: Sodnn, learners: Histories, allowed: np.ndarray) -> None:
        self.model, self.learners = model, learners
        self.parts = [(*part, np.asarray(part[0].queries(part[2]))) for part in self._inputs()]
        chances = np.empty(allowed.shape, np.float32)
        for network, rows, _, queries in self.parts:
            if len(rows) == len(chances):
                np.matmul(queries, network.outputs.T, out=chances)
            else:
                chances[rows] = queries @ network.outputs.T
        at_once = 1 + CACHED_CELLS // allowed.shape[1]
        for start in range(0, len(chances), at_once):
            _softmax(chances[start : start + at_once], allowed[start : start + at_once])
        super().__init__(chances)

    def _inputs(self) -> Iterator[tuple[Loaded, np.ndarray, Inputs]]:
        prefixes, lengths = Prefixes(self.model.encoder, self.learners), self.learners.lengths
        cluster = prefixes.clusters(np.arange(len(lengths)), lengths)
        for number, network in enumerate(self.model.networks):
            rows = np.flatnonzero((cluster == number) | (len(self.model.networks) == 1))
            yield network, rows, prefixes.encode(rows, lengths[rows], cluster[rows])

    def causes(self, picks: np.ndarray) -> Causes:
        """The input whose removal lowers each pick most, against the average course."""
        new = self.learners.lengths[:, None] == 0
        causes = Causes.all(Cause.NEWCOMERS, picks).where(new, Causes.all(Cause.POPULAR, picks))
        for network, rows, inputs, queries in self.parts:
            picked = network.outputs[picks[rows]] - network.average_output
            largest = np.zeros(picked.shape[:2], np.float32)
            for kind, course, reduced in self._without_each(rows, inputs):
                drop = (picked @ (queries - np.asarray(network.queries(reduced)))[:, :, None])[:, :, 0]
                row, pick = np.nonzero(drop > largest + 1e-4)
                causes.kind[rows[row], pick], causes.course[rows[row], pick] = kind, course[row]
                largest = np.maximum(largest, drop)
        return causes

    def _without_each(self, rows: np.ndarray, inputs: Inputs) -> Iterator[tuple[Cause, np.ndarray, Inputs]]:
        learners, encoder = self.learners, self.model.encoder
        example = inputs.course_cells[:, 0] // len(encoder.settings.pools)
        for back in range(EXPLAINING_COURSES):
            course, has = np.full(len(rows), -1), learners.lengths[rows] > back
            course[has] = learners.course[learners.starts[rows[has] + 1] - 1 - back]
            kept = inputs.course_cells[:, 1] != course[example]
            yield Cause.HISTORY, course, inputs._replace(course_weights=inputs.course_weights * kept)
        if encoder.fields.jobs:
            jobless = inputs.field_cells.copy()
            jobless[jobless[:, 0] % 2 == 0, 1] = 0
            yield Cause.JOB, np.full(len(rows), -1), inputs._replace(field_cells=jobless)
