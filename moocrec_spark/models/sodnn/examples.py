"""Training examples and batches. Every prefix of a history is an example, labelled with the courses that came next."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from moocrec_spark.core.arrays import Sparse, ranges, uniform
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.io.tables import DAY
from moocrec_spark.models.sodnn.inputs import CourseSet, Encoder, Inputs, Prefixes

EXAMPLES_PER_LEARNER = 1000
"""A learner gives at most this many examples, the latest, and an example masks at most this many courses."""
OLDEST_WEIGHT = 0.25
"""An example weighs this plus a term that decays from 1, so the newest count five times as much as the oldest."""
_CHUNK = 50_000
"""Examples are assigned to clusters this many at a time, to bound memory."""


class Batch(NamedTuple):
    """Some of one rank's examples for one training step."""

    courses: CourseSet
    """The courses that this step reads and updates, the same on every rank. `inputs` and `columns` index into them."""
    inputs: Inputs
    columns: np.ndarray
    """(columns,): the courses in this step's softmax."""
    log_chance: np.ndarray
    """(columns,): the log probability of each being sampled, which is subtracted from its logit (logQ correction)."""
    taken: np.ndarray
    """(cells, 2): the (example, column) pairs to mask, because the learner had already taken the course."""
    labels: np.ndarray
    """(labels, 2): (example, column) pairs, sorted by example. An example can have several, and one several times."""
    label_shares: np.ndarray
    """(labels,): each label's weight. Those of one example sum to 1."""
    weights: np.ndarray
    """(examples,): each example's weight in the loss."""


def courses_read(batches: list[Batch]) -> np.ndarray:
    """A mask over the batches' `courses`: True for those in a softmax or in an example's history."""
    read = np.zeros(len(batches[0].courses.numbers), bool)
    for batch in batches:
        read[batch.columns] = read[batch.inputs.course_cells[:, 1]] = True
    return read


def narrowed(batches: list[Batch], kept: np.ndarray, content: Sparse) -> list[Batch]:
    """Re-index batches over the whole catalogue to only the courses in the mask `kept`, (courses,)."""
    place, courses, found = np.cumsum(kept) - 1, CourseSet.of(content, np.flatnonzero(kept)), []
    for batch in batches:
        example, course = batch.inputs.course_cells.T
        inputs = batch.inputs._replace(course_cells=np.stack([example, place[course]], axis=1))
        found.append(batch._replace(courses=courses, inputs=inputs, columns=place[batch.columns]))
    return found


@dataclass(frozen=True)
class Softmax:
    """Which courses a step's softmax covers: all of them, or the labels and a sample that favours popular ones."""

    popularity: np.ndarray
    """(courses,): each course's share of the enrolments."""
    negatives: int

    @property
    def sampled(self) -> bool:
        """Whether to sample, which pays only if the catalogue is over three times the size of the sample."""
        return 0 < 3 * self.negatives < len(self.popularity)

    @cached_property
    def draw_chances(self) -> np.ndarray:
        """(courses,): each one's probability of being drawn, in proportion to the square root of its popularity."""
        damped = np.sqrt(self.popularity)
        return np.minimum(1, self.negatives * damped / damped.sum())

    def columns(self, labels: np.ndarray, seed: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """A step's courses, and the log probability of each being among them, as a label or a draw.

        Both are (columns,).
        """
        size = len(self.popularity)
        if not self.sampled:
            return np.arange(size), np.zeros(size, np.float32)
        chosen = np.random.default_rng(seed).random(size) < self.draw_chances
        chosen[labels] = True
        columns = np.flatnonzero(chosen)
        missed = (1 - self.draw_chances[columns]) * np.exp(-len(labels) * self.popularity[columns])
        return columns, np.log1p(-missed).astype(np.float32)


class Examples:
    """One rank's examples. Example i is the first `ends[i]` courses of learner `rows[i]`.

    `visible`, (stages, learners), is how many of each learner's earliest courses each stage may see; one more stage
    sees them all. `stage` is the first in which an example's next course may be seen, `keys` identifies each example,
    `hashes` identifies its prefix, `cluster` is its prefix's cluster, and `network` is the network that it trains.
    Those five are (examples,).
    """

    def __init__(self, encoder: Encoder, softmaxes: list[Softmax], learners: Histories, visible: np.ndarray) -> None:
        self.settings, self.softmaxes, self.learners = encoder.settings, softmaxes, learners
        self.summary = encoder.memory.summary
        self.prefixes = Prefixes(encoder, learners)
        self.visible = np.vstack([visible, learners.lengths])
        kept = learners.steps_back < EXAMPLES_PER_LEARNER
        self.rows, self.ends = learners.row[kept], learners.position[kept]
        self.stage = (self.ends >= visible.astype(np.int32)[:, self.rows]).sum(axis=0, dtype=np.int8)
        self.keys = learners.key[self.rows] + self.ends * 0x632BE59BD9B4E019  # any large odd number spreads the keys
        self.hashes = self.prefixes.hashes()[kept]
        self.cluster = np.zeros(len(self.rows), np.int64)
        for start in range(0, len(self.rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            self.cluster[chunk] = self.prefixes.clusters(self.rows[chunk], self.ends[chunk])
        self.network = self.cluster if encoder.networks > 1 else np.zeros_like(self.cluster)

    def deal(self, chosen: np.ndarray, count: int, salt: int) -> list[np.ndarray]:
        """Shuffle the examples in the mask `chosen` into `count` steps, and return each step's example indices.

        An example's step depends only on its key and the `salt`, so a step has the same examples however they are
        spread over ranks.
        """
        examples = np.flatnonzero(chosen)
        draws = uniform(self.keys[examples], salt)
        order = np.argsort(draws)
        return np.split(examples[order], np.searchsorted(draws[order], np.arange(1, count) / count))

    def batches(self, examples: np.ndarray, count: int, stage: int, seed: tuple[int, ...]) -> list[Batch]:
        """These examples in `count` batches of about the same size, with those of one prefix together."""
        number = (uniform(self.hashes[examples], 0) * count).astype(int)
        return [self.batch(examples[number == each], stage, seed) for each in range(count)]

    def batch(self, examples: np.ndarray, stage: int, seed: tuple[int, ...]) -> Batch:
        """The batch for these example indices. Its labels are only courses that this `stage` may see.

        Those with the same prefix ("twins") become one, with all their labels and weights, which gives the same loss.
        """
        settings, learners = self.settings, self.learners
        examples = examples[np.argsort(self.hashes[examples])]
        _, firsts, twin = np.unique(self.hashes[examples], return_index=True, return_inverse=True)
        rows, ends = self.rows[examples], self.ends[examples]
        stops = learners.starts[rows] + ends
        own_weights = self._weights(stops)
        weights = np.bincount(twin, own_weights)

        labelled, events = ranges(stops, np.minimum(self.visible[stage, rows] - ends, settings.lookahead))
        shares = settings.lookahead_decay ** (events - stops[labelled])
        shares *= (own_weights / weights[twin] / np.bincount(labelled, shares))[labelled]
        columns, log_chance = self.softmaxes[stage].columns(learners.course[events], seed)
        column_of = np.full(learners.catalogue_size, -1)
        column_of[columns] = np.arange(len(columns))

        examples, rows, ends, stops = (each[firsts] for each in (examples, rows, ends, stops))
        masked = np.minimum(ends, EXAMPLES_PER_LEARNER * settings.mask_taken)
        owner, earlier = ranges(stops - masked, masked)
        taken = np.stack([owner, column_of[learners.course[earlier]]], axis=1)
        return Batch(
            courses=self.prefixes.encoder.all_courses,
            inputs=self.prefixes.encode(rows, ends, self.cluster[examples]),
            columns=columns,
            log_chance=log_chance,
            taken=taken[taken[:, 1] >= 0],
            labels=np.stack([twin[labelled], column_of[learners.course[events]]], axis=1),
            label_shares=shares.astype(np.float32),
            weights=weights.astype(np.float32),
        )

    def _weights(self, labels: np.ndarray) -> np.ndarray:
        """Each example's recency weight, given the event index of its first label."""
        if self.summary.clock != "timestamp" or not self.settings.recent_days:
            return np.ones(len(labels), np.float32)
        days = (self.summary.newest - self.learners.time[labels]) / DAY
        return (OLDEST_WEIGHT + 0.5 ** (days / self.settings.recent_days)).astype(np.float32)
