"""The network's forward pass. It turns a history and fields into a query, whose dot product with a course is the logit.

It is written for any array library: training runs it in TensorFlow, and scoring in NumPy, which starts at once.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from moocrec_spark.config.method import Network
from moocrec_spark.core.arrays import Sparse, offsets
from moocrec_spark.models.sodnn.inputs import CourseSet, Inputs

Array = Any
"""A NumPy array or a TensorFlow tensor."""
_POOLED_RMS = 0.3
"""With `network.normalise`, each pooled vector is scaled to this root mean square."""


class Operations(NamedTuple):
    """What the forward pass needs of an array library. Those without a description work as NumPy's do."""

    concatenate: Callable[..., Array]
    reshape: Callable[..., Array]
    split: Callable[..., Array]
    take: Callable[..., Array]
    mean: Callable[..., Array]
    ones: Callable[..., Array]
    size: Callable[..., Array]
    relu: Callable[[Array], Array]
    weighted_sums: Callable[[Array, Array, Array, Array], Array]
    """(cells, weights, rows, table): a sparse matrix times `table`, (n, width), giving (rows, width).

    The matrix has the values `weights`, (cells,), at the coordinates `cells`, (cells, 2), which are sorted by row.
    """
    summed_terms: Callable[[CourseSet, Array], Array]
    """The scaled sum of each course's rows of a table of shape (terms, width), giving (courses, width)."""


def _weighted_sums(cells: np.ndarray, weights: np.ndarray, rows: int, table: np.ndarray) -> np.ndarray:
    starts = offsets(np.bincount(cells[:, 0], minlength=rows))
    return Sparse((weights, cells[:, 1], starts), shape=(rows, len(table))) @ table


def _summed_terms(courses: CourseSet, table: np.ndarray) -> np.ndarray:
    return _weighted_sums(courses.by_course.T, courses.scales[courses.by_course[0], 0], len(courses.numbers), table)


NUMPY = Operations(
    np.concatenate,
    np.reshape,
    np.split,
    np.take,
    np.mean,
    partial(np.ones, dtype=np.float32),
    np.size,
    lambda values: np.maximum(values, 0),
    _weighted_sums,
    _summed_terms,
)


class CourseVectors(NamedTuple):
    """The vectors of the courses in a `CourseSet`."""

    embeddings: Array
    """(courses, width): a course's own vector plus those of its traits and title words."""
    pooled: Array
    """(2 * courses, width): each course's embedding, followed by its form in the `last` pooling.

    Without that pooling, it is just the embeddings.
    """
    outputs: Array
    """(courses, query size + 1): the output layer's weights, with the bias in the last column."""


@dataclass(frozen=True)
class Forward:
    """Pooled course embeddings and learner fields, through ReLU layers, to a query vector."""

    settings: Network
    weights: Mapping[str, Array]
    """By the names under which a model stores them."""
    ops: Operations = NUMPY

    def vectors(self, courses: CourseSet) -> CourseVectors:
        """Look up these courses' vectors, to pass to `queries`."""
        ops, settings = self.ops, self.settings

        def rows(name: str) -> Array:
            return ops.take(self.weights[name], courses.numbers, axis=0)

        pooled = embeddings = rows("course_input") + ops.summed_terms(courses, self.weights["terms"])
        if "last" in settings.pools:
            both = ops.concatenate([embeddings, embeddings + rows("course_last")], axis=1)
            pooled = ops.reshape(both, [-1, settings.width])
        outputs = rows("course_output") + embeddings if settings.tied else rows("course_output")
        return CourseVectors(embeddings, pooled, ops.concatenate([outputs, rows("course_bias")], axis=1))

    def queries(self, inputs: Inputs, vectors: CourseVectors, dropout: Array | None = None) -> Array:
        """(examples, query size + 1), whose product with `vectors.outputs` transposed is the logits.

        The last column is 1, to pick up the bias. In training, the embedded inputs are multiplied by `dropout`.
        """
        ops, settings, count = self.ops, self.settings, self.ops.size(inputs.cluster)
        fields = ops.weighted_sums(inputs.field_cells, inputs.field_weights, count * 2, self.weights["fields"])
        embedded = [self._history(inputs, vectors), ops.reshape(fields, [count, 2 * settings.field_width])]
        if dropout is not None:
            embedded = [ops.concatenate(embedded, axis=1) * dropout]
        query = joined = ops.concatenate([*embedded, inputs.plain], axis=1)
        for layer in range(len(settings.hidden)):
            query = ops.relu(self._dense(f"hidden{layer}", query))
        if settings.tied:
            query = self._dense("projection", query) + self._dense("linear", joined)
        if settings.per_cluster == "head":
            scale, shift = ops.split(ops.take(self.weights["heads"], inputs.cluster, axis=0), 2, axis=1)
            query = query * (1 + scale) + shift
        return ops.concatenate([query, ops.ones([count, 1])], axis=1)

    def _history(self, inputs: Inputs, vectors: CourseVectors) -> Array:
        """(examples, poolings * width)."""
        ops, pools, cells, count = self.ops, self.settings.pools, inputs.course_cells, self.ops.size(inputs.cluster)
        if "last" in pools:
            pooling, course = cells[:, :1], cells[:, 1:]
            is_last = ops.take(np.array([name == "last" for name in pools], np.int64), pooling % len(pools), axis=0)
            cells = ops.concatenate([pooling, 2 * course + is_last], axis=1)
        pooled = ops.weighted_sums(cells, inputs.course_weights, count * len(pools), vectors.pooled)
        if self.settings.normalise:
            pooled = pooled * (_POOLED_RMS * (ops.mean(pooled * pooled, axis=1, keepdims=True) + 1e-3) ** -0.5)
        return ops.reshape(pooled, [count, len(pools) * self.settings.width])

    def _dense(self, name: str, values: Array) -> Array:
        return values @ self.weights[f"{name}_kernel"] + self.weights[f"{name}_bias"]
