"""Encode a prefix of a history as the network's inputs, in the same way for training and for scoring."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from moocrec_spark.config.method import Network
from moocrec_spark.core.arrays import Sparse, cell_rows, offsets, ranges, ratio
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.twins import hashed_rows, prefix_hashes
from moocrec_spark.models.profiles.clusters import Clusters
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.sodnn.fields import Fields

SITTING_SECONDS = 3 * 3600.0
"""Courses taken within this time of the last one belong to the same sitting."""
LENGTH_EDGES = np.array([1, 2, 3, 4, 6, 10, 20, 50])
"""A history's length is encoded as one flag for each of these that it reaches."""
CONTEXT_SIZE = len(LENGTH_EDGES) + 4
"""The length flags, the last course's rating, whether it was left unfinished, and two time gaps."""


class Inputs(NamedTuple):
    """The network's inputs for some examples.

    Poolings are given as sparse matrices in coordinate form, sorted by row, which the network multiplies by its
    embedding tables.
    """

    course_cells: np.ndarray
    """(cells, 2): pairs of (example * poolings + pooling, course)."""
    course_weights: np.ndarray
    """(cells,)"""
    field_cells: np.ndarray
    """(field cells, 2): pairs of (example * 2, job) and of (example * 2 + 1, company)."""
    field_weights: np.ndarray
    """(field cells,)"""
    plain: np.ndarray
    """(examples, plain_size): the inputs that need no embedding."""
    cluster: np.ndarray
    """(examples,)"""

    def only(self, kept: np.ndarray, poolings: int) -> Inputs:
        """The inputs of the examples in the mask `kept`, (examples,)."""

        def select(cells: np.ndarray, weights: np.ndarray, rows_each: int) -> tuple[np.ndarray, np.ndarray]:
            rows = np.repeat(kept, rows_each)
            found = np.flatnonzero(rows[cells[:, 0]])
            return np.stack([np.cumsum(rows)[cells[found, 0]] - 1, cells[found, 1]], axis=1), weights[found]

        return Inputs(
            *select(self.course_cells, self.course_weights, poolings),
            *select(self.field_cells, self.field_weights, 2),
            self.plain[kept],
            self.cluster[kept],
        )


class CourseSet(NamedTuple):
    """Some courses and their terms (traits and title words). Within the set, a course is its index in `numbers`."""

    numbers: np.ndarray
    """(courses,): their numbers in the catalogue."""
    scales: np.ndarray
    """(courses, 1): the factor on the sum of a course's term embeddings."""
    by_course: np.ndarray
    """(2, pairs): courses and their terms, sorted by course, for the forward pass."""
    by_term: np.ndarray
    """(2, pairs): terms and their courses, sorted by term, for the gradient."""

    @staticmethod
    def of(content: Sparse, numbers: np.ndarray) -> CourseSet:
        """Select the rows `numbers` of `content`, (courses, terms), in which each row's stored values must be equal."""
        rows = content[numbers]
        cells, scales = rows.tocoo(), np.zeros((len(numbers), 1), np.float32)
        scales[cells.row, 0] = cells.data
        by_course, by_term = (np.array(part.coords, np.int32) for part in (cells, Sparse(rows.T).tocoo()))
        return CourseSet(numbers, scales, by_course, by_term)


@dataclass(frozen=True)
class Encoder:
    """Everything besides the weights that is needed to build the network and its inputs."""

    settings: Network
    fields: Fields
    clusters: Clusters
    memory: Memory
    content: Sparse
    """(courses, terms): each course's traits and title words, with rows of unit length."""

    @cached_property
    def all_courses(self) -> CourseSet:
        return CourseSet.of(self.content, np.arange(self.content.shape[0]))

    @property
    def plain_size(self) -> int:
        return self.fields.plain_size + CONTEXT_SIZE * self.settings.context

    @property
    def data_sets(self) -> int:
        """The number of groups of examples: one for each cluster, and one for empty prefixes."""
        return len(self.clusters) + 1

    @property
    def networks(self) -> int:
        return self.data_sets if self.settings.per_cluster == "network" else 1


class Prefixes:
    """Encodes prefixes of these learners' histories. Example i is the first `ends[i]` courses of learner `rows[i]`."""

    def __init__(self, encoder: Encoder, learners: Histories) -> None:
        self.encoder, self.learners = encoder, learners
        self.embedded, self.plain = encoder.fields.embedded(learners), encoder.fields.plain(learners)

    def hashes(self) -> np.ndarray:
        """(events,): a hash of the prefix that ends before each event. Prefixes with one hash have the same inputs."""
        learners, embedded = self.learners, self.embedded
        fields = hashed_rows([np.zeros(len(learners)), *self.plain.T])
        np.add.at(fields, cell_rows(embedded), hashed_rows([embedded.indices, embedded.data]))
        return prefix_hashes(learners, self.encoder.memory.summary.clock == "timestamp") + fields[learners.row]

    def clusters(self, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Each prefix's cluster, (examples,). The whole history is not used, as that would leak the label."""
        example, events, back, seconds = self._window(rows, ends)
        learners, encoder = self.learners, self.encoder
        weights = encoder.memory.weigh(learners.rating[events], seconds, back)
        if encoder.settings.course_clusters:
            weights = np.ones(len(events))
        starts = offsets(np.bincount(example, minlength=len(rows)))
        shape = (len(rows), learners.catalogue_size)
        return encoder.clusters.assign(
            Sparse((weights.astype(np.float32), learners.course[events], starts), shape=shape)
        )

    def encode(self, rows: np.ndarray, ends: np.ndarray, cluster: np.ndarray) -> Inputs:
        """The inputs for these prefixes. `rows`, `ends` and `cluster` are (examples,)."""
        example, events, back, seconds = self._window(rows, ends)
        poolings = self.encoder.settings.pools
        pooled = (self._pooling_weights(name, example, back, seconds) for name in poolings)
        weights, pooling = np.concatenate([*pooled], dtype=np.float32), np.arange(len(poolings))[:, None]
        found, pooled_row = np.flatnonzero(weights > 0), (example * len(poolings) + pooling).ravel()
        found = found[np.argsort(pooled_row[found], kind="stable")]
        course_cells = np.stack([pooled_row[found], np.tile(self.learners.course[events], len(poolings))[found]], 1)

        starts = self.embedded.indptr
        owner, cells = ranges(starts[rows], starts[rows + 1] - starts[rows])
        values = self.embedded.indices[cells]
        field_cells = np.stack([owner * 2 + (values > len(self.encoder.fields.jobs)), values], axis=1)

        plain = [self.plain[rows], self._context(rows, ends)] if self.encoder.settings.context else [self.plain[rows]]
        return Inputs(
            course_cells,
            weights[found],
            field_cells,
            self.embedded.data[cells].astype(np.float32),
            np.hstack(plain, dtype=np.float32),
            cluster.astype(np.int64),
        )

    def _window(self, rows: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The latest `window` events of each prefix, flattened.

        Returns each one's example, its event index, and its distance from the prefix's last course in steps and in
        seconds.
        """
        sizes = np.minimum(ends, self.encoder.settings.window)
        stops = self.learners.starts[rows] + ends
        example, events = ranges(stops - sizes, sizes)
        last = stops[example] - 1
        return example, events, last - events, self.learners.time[last] - self.learners.time[events]

    def _pooling_weights(self, name: str, example: np.ndarray, back: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """The weight of each event from `_window` in the named pooling.

        "sitting" covers the last `SITTING_SECONDS`, or the last 8 courses without timestamps, and its weights fall by a
        factor of 0.7 for each step back.
        """
        match name:
            case "mean":  # SODNN Eq 4
                return 1 / np.bincount(example)[example]
            case "sequential":  # SODNN Eq 5 and 6
                return 1 / (back + 1) / np.bincount(example)[example]
            case "last":
                return back == 0
            case "previous":
                return back == 1
        timed = self.encoder.memory.summary.clock == "timestamp"
        near = (seconds < SITTING_SECONDS if timed else back < 8) * 0.7**back
        return ratio(near, np.bincount(example, near)[example])

    def _context(self, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """(examples, CONTEXT_SIZE). Gaps are in log minutes, divided by 8 so that two days is about 1."""
        learners, summary = self.learners, self.encoder.memory.summary
        context = np.zeros((len(rows), CONTEXT_SIZE), np.float32)
        context[:, : len(LENGTH_EDGES)] = ends[:, None] >= LENGTH_EDGES
        last = learners.starts[rows] + ends - 1
        for back in (0, 1) if summary.clock == "timestamp" else ():
            later = last[has := ends > back + 1] - back
            context[has, -1 - back] = np.log1p((learners.time[later] - learners.time[later - 1]) / 60) / 8
        has = ends > 0
        context[has, -3] = ~learners.completed[last[has]]
        if scale := summary.ratings:
            context[has, -4] = np.nan_to_num(learners.rating[last[has]] - scale.mean) / (scale.high - scale.low or 1)
        return context
