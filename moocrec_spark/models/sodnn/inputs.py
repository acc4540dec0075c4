"""The network's inputs for a prefix of a history, made the same way in training and in scoring."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from moocrec_spark.config.method import Network
from moocrec_spark.core.arrays import Sparse, offsets, ranges, ratio
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.models.profiles.clusters import Clusters
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.sodnn.fields import Fields

SITTING_SECONDS = 3 * 3600.0
LENGTH_EDGES = np.array([1, 2, 3, 4, 6, 10, 20, 50])
CONTEXT_SIZE = len(LENGTH_EDGES) + 4


class Inputs(NamedTuple):
    """A weighted sum of embeddings is a sparse matrix: its cells are (example x pools + pool, course)."""

    course_cells: np.ndarray
    course_weights: np.ndarray
    field_cells: np.ndarray
    """(example x 2, job) and (example x 2 + 1, company)."""
    field_weights: np.ndarray
    plain: np.ndarray
    cluster: np.ndarray


class CourseSet(NamedTuple):
    """Some courses, and which traits and title words each has. A course is known by its place in `numbers`."""

    numbers: np.ndarray
    scales: np.ndarray
    """The weight that all of a course's terms have."""
    by_course: np.ndarray
    """Two rows, the course and the term, in the order of courses."""
    by_term: np.ndarray
    """Two rows, the term and the course, in the order of terms."""

    @staticmethod
    def of(content: Sparse, numbers: np.ndarray) -> "CourseSet":
        rows = content[numbers]
        cells, scales = rows.tocoo(), np.zeros((len(numbers), 1), np.float32)
        scales[cells.row, 0] = cells.data
        by_course, by_term = (np.array(part.coords, np.int32) for part in (cells, Sparse(rows.T).tocoo()))
        return CourseSet(numbers, scales, by_course, by_term)


@dataclass(frozen=True)
class Encoder:
    settings: Network
    fields: Fields
    clusters: Clusters
    memory: Memory
    content: Sparse
    """Courses by traits and title words."""

    @cached_property
    def all_courses(self) -> CourseSet:
        return CourseSet.of(self.content, np.arange(self.content.shape[0]))

    @property
    def plain_size(self) -> int:
        return self.fields.plain_size + CONTEXT_SIZE * self.settings.context

    @property
    def data_sets(self) -> int:
        """One for each cluster, and one for empty prefixes."""
        return len(self.clusters) + 1

    @property
    def networks(self) -> int:
        return self.data_sets if self.settings.per_cluster == "network" else 1


class Prefixes:
    """Encodes prefixes of these learners' histories, each given as a learner's row and a number of courses."""

    def __init__(self, encoder: Encoder, learners: Histories) -> None:
        self.encoder, self.learners = encoder, learners
        self.embedded, self.plain = encoder.fields.embedded(learners), encoder.fields.plain(learners)

    def clusters(self, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The centre nearest to the prefix alone: a cluster found from the whole history would have seen the label."""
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
        example, events, back, seconds = self._window(rows, ends)
        pools = self.encoder.settings.pools
        weights = np.stack([self._pool(name, example, back, seconds) for name in pools], axis=1)
        entry, pool = np.nonzero(weights)
        course_cells = np.stack([example[entry] * len(pools) + pool, self.learners.course[events[entry]]], axis=1)

        starts = self.embedded.indptr
        owner, cells = ranges(starts[rows], starts[rows + 1] - starts[rows])
        values = self.embedded.indices[cells]
        field_cells = np.stack([owner * 2 + (values > len(self.encoder.fields.jobs)), values], axis=1)

        plain = [self.plain[rows], self._context(rows, ends)] if self.encoder.settings.context else [self.plain[rows]]
        return Inputs(
            course_cells,
            weights[entry, pool].astype(np.float32),
            field_cells,
            self.embedded.data[cells].astype(np.float32),
            np.hstack(plain, dtype=np.float32),
            cluster.astype(np.int64),
        )

    def _window(self, rows: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each event in view: its example, its index, and the steps and time from it to the prefix's last course."""
        sizes = np.minimum(ends, self.encoder.settings.window)
        stops = self.learners.starts[rows] + ends
        example, events = ranges(stops - sizes, sizes)
        last = stops[example] - 1
        return example, events, last - events, self.learners.time[last] - self.learners.time[events]

    def _pool(self, name: str, example: np.ndarray, back: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        match name:
            case "mean":  # Eq 4
                return 1 / np.bincount(example)[example]
            case "sequential":  # Eq 5 and 6
                return 1 / (back + 1) / np.bincount(example)[example]
            case "last":
                return back == 0
            case "previous":
                return back == 1
        timed = self.encoder.memory.summary.clock == "timestamp"
        near = (seconds < SITTING_SECONDS if timed else back < 8) * 0.7**back
        return ratio(near, np.bincount(example, near)[example])

    def _context(self, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The prefix's length, the gaps before its last two courses, and how the last one was rated."""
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
