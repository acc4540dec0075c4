"""Score with SODNN on the executors: each course's probability of being the learner's next."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moocrec_spark.core.compiled import compiled
from moocrec_spark.core.picks import dots_at
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.scores import Cause, Causes, Scores
from moocrec_spark.models.sodnn.forward import Forward
from moocrec_spark.models.sodnn.inputs import Encoder, Inputs, Prefixes
from moocrec_spark.models.sodnn.loop import Weights

EXPLAINING_COURSES = 4
"""How many of the latest courses are tried as the cause of a recommendation."""
LOWEST_LOGIT = np.float32(-60)
"""Logits are clipped to this far below the row's maximum; lower ones give subnormal floats, which are slow."""
CACHED_CELLS = 100_000
"""The softmax makes several passes, so it works on about this many cells at a time, which fit in a core's cache."""


class Loaded:
    """One trained network, with `embeddings` and `outputs` as in `CourseVectors`, for the whole catalogue."""

    def __init__(self, encoder: Encoder, weights: Weights) -> None:
        self.forward = Forward(encoder.settings, weights)
        self.vectors = self.forward.vectors(encoder.all_courses)
        self.embeddings, self.outputs = self.vectors.embeddings, self.vectors.outputs
        self.average_output = self.outputs.mean(axis=0)

    def queries(self, inputs: Inputs) -> np.ndarray:
        return self.forward.queries(inputs, self.vectors)


@dataclass(frozen=True)
class Networks:
    """The weights of each network. Replayed nights share one of these, so that their vectors are made once."""

    encoder: Encoder
    weights: list[Weights]

    @cached_property
    def loaded(self) -> list[Loaded]:
        """Made on first use, on the executors."""
        return [Loaded(self.encoder, weights) for weights in self.weights]


@dataclass(frozen=True)
class Sodnn:
    """Scores learners with one shared network, or with their cluster's own."""

    encoder: Encoder
    networks: Networks

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        """Next-course probabilities, (learners, courses), over the courses in the mask `allowed`, of the same shape."""
        return NetworkScores(self, learners, allowed)

    def queries(self, learners: Histories) -> Iterator[tuple[Loaded, np.ndarray, Inputs, np.ndarray]]:
        """Each network, with the rows of the learners that it scores, their inputs and their queries."""
        prefixes, lengths = Prefixes(self.encoder, learners), learners.lengths
        cluster = prefixes.clusters(np.arange(len(lengths)), lengths)
        for number, network in enumerate(self.networks.loaded):
            rows = np.flatnonzero((cluster == number) | (len(self.networks.loaded) == 1))
            inputs = prefixes.encode(rows, lengths[rows], cluster[rows])
            yield network, rows, inputs, network.queries(inputs)


@dataclass(frozen=True)
class AmongCandidates:
    """Scores only the courses that it is asked about: each one's probability of being the next, if one of them is."""

    model: Sodnn

    def score(self, learners: Histories, allowed: np.ndarray) -> Scores:
        return _CandidateScores(self.model, learners)


class _CandidateScores(Scores):
    def __init__(self, model: Sodnn, learners: Histories) -> None:
        self.model, self.learners, self.cause = model, learners, Cause.NONE

    def at(self, picks: np.ndarray) -> np.ndarray:
        chances = np.empty(picks.shape, np.float32)
        for network, rows, _, queries in self.model.queries(self.learners):
            chances[rows] = dots_at(queries, network.outputs, picks[rows])
        _softmax(chances, picks >= 0)
        return chances


def _softmax(logits: np.ndarray, allowed: np.ndarray) -> None:
    """A masked softmax of each row, in place. It uses NumPy's exponential, since Numba's is not vectorised."""
    _subtract_maximum(logits, allowed)
    np.exp(logits, out=logits)
    _normalise_rows(logits)


@compiled()
def _subtract_maximum(logits: np.ndarray, allowed: np.ndarray) -> None:
    """Subtract each row's highest allowed logit, in place, and set masked or very low ones to `LOWEST_LOGIT`.

    Numba vectorises a maximum over integers but not over floats, so the floats' bits are mapped to integers that sort
    in the same order.
    """
    for row in range(len(logits)):
        values, eligible = logits[row], allowed[row]
        bits, highest = values.view(np.int32), np.int32(-(2**31))
        for i in range(len(bits)):
            ordered = np.int32(bits[i] ^ (bits[i] >> 31 & 0x7FFFFFFF))
            highest = max(highest, ordered if eligible[i] else np.int32(-(2**31)))
        top = np.int32(highest ^ (highest >> 31 & 0x7FFFFFFF)).view(np.float32)
        for i in range(len(values)):
            lowered = values[i] - top
            values[i] = lowered if eligible[i] & (lowered > LOWEST_LOGIT) else LOWEST_LOGIT


@compiled(fastmath=True)
def _normalise_rows(chances: np.ndarray) -> None:
    for row in range(len(chances)):
        values, total = chances[row], np.float32(0)
        for i in range(len(values)):
            total += values[i]
        for i in range(len(values)):
            values[i] *= np.float32(1) / total


class NetworkScores(Scores):
    """SODNN's scores for a block of learners. `parts` keeps each network's rows, inputs and queries for `causes`."""

    def __init__(self, model: Sodnn, learners: Histories, allowed: np.ndarray) -> None:
        self.model, self.learners = model, learners
        self.parts = list(model.queries(learners))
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

    def causes(self, picks: np.ndarray) -> Causes:
        """Explain each of `picks`, (learners, k), by ablation.

        The cause is the recent course, or the job, whose removal most lowers the pick's logit relative to the average
        course's. If nothing lowers it, the cause is popularity, or what newcomers take.
        """
        new = self.learners.lengths[:, None] == 0
        causes = Causes.all(Cause.NEWCOMERS, picks).where(new, Causes.all(Cause.POPULAR, picks))
        for network, rows, inputs, queries in self.parts:
            picked = network.outputs[picks[rows]] - network.average_output
            largest, asked = np.zeros(picked.shape[:2], np.float32), (picks[rows] >= 0).any(axis=1)
            for kind, course, tried, reduced in self._without_each(rows, inputs, asked):
                drop = np.zeros_like(largest)
                drop[tried] = (picked[tried] @ (queries[tried] - network.queries(reduced))[:, :, None])[:, :, 0]
                row, pick = np.nonzero(drop > largest + 1e-4)
                causes.kind[rows[row], pick], causes.course[rows[row], pick] = kind, course[row]
                largest = np.maximum(largest, drop)
        return causes

    def _without_each(
        self, rows: np.ndarray, inputs: Inputs, asked: np.ndarray
    ) -> Iterator[tuple[Cause, np.ndarray, np.ndarray, Inputs]]:
        """Remove each recent course in turn, and then set the job to "missing", for the rows in the mask `asked`.

        Gives the kind of cause, each row's removed course, the mask of the rows that were tried, and their inputs.
        """
        learners, encoder = self.learners, self.model.encoder
        poolings = len(encoder.settings.pools)
        example = inputs.course_cells[:, 0] // poolings
        for back in range(EXPLAINING_COURSES):
            course, has = np.full(len(rows), -1), asked & (learners.lengths[rows] > back)
            course[has] = learners.course[learners.starts[rows[has] + 1] - 1 - back]
            weights = inputs.course_weights * (inputs.course_cells[:, 1] != course[example])
            yield Cause.HISTORY, course, has, inputs._replace(course_weights=weights).only(has, poolings)
        if encoder.fields.jobs:
            jobless = inputs.field_cells.copy()
            jobless[jobless[:, 0] % 2 == 0, 1] = 0
            yield Cause.JOB, np.full(len(rows), -1), asked, inputs._replace(field_cells=jobless).only(asked, poolings)
