"""The network in TensorFlow: its variables, and the operations with which the forward pass is trained."""

import itertools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from moocrec_spark.models.sodnn.forward import CourseVectors, Forward, Operations
from moocrec_spark.models.sodnn.inputs import CourseSet, Encoder, Inputs

DROPOUT_PATTERNS = 4096
"""The number of precomputed dropout masks, from which each example draws one."""


class SparseMatrix:
    """A matrix of `weights` at `cells`, which are sorted by row. As CSR, it multiplies far faster than a SparseTensor.

    An empty CSR matrix kills the process, and a rank's batch may be empty, so it always has a row, a column and a cell.
    """

    def __init__(self, cells: tf.Tensor, weights: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> None:
        self.sizes = tf.cast(rows, tf.int32), tf.cast(columns, tf.int32)
        shape = tf.cast(tf.maximum(tf.stack(self.sizes), 1), tf.int64)
        self.csr = tf.raw_ops.SparseTensorToCSRSparseMatrix(
            indices=tf.concat([cells, shape[None] - 1], axis=0), values=tf.pad(weights, [[0, 1]]), dense_shape=shape
        )

    def times(self, table: tf.Tensor, transposed: bool = False) -> tf.Tensor:
        """The matrix, or its transpose, times a dense table."""
        csr = tf.raw_ops.SparseMatrixTranspose(input=self.csr, type=tf.float32) if transposed else self.csr
        rows, columns = self.sizes[::-1] if transposed else self.sizes
        found = tf.raw_ops.SparseMatrixMatMul(a=csr, b=tf.pad(table, [[0, 1 - tf.minimum(columns, 1)], [0, 0]]))
        return tf.ensure_shape(found[:rows], [None, table.shape[1]])


def weighted_sums(cells: tf.Tensor, weights: tf.Tensor, rows: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    """See `Operations.weighted_sums`."""
    matrix = SparseMatrix(cells, weights, rows, tf.shape(table)[0])

    @tf.custom_gradient  # TensorFlow's own also works out the gradient of the matrix
    def forward(table: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return matrix.times(table), lambda upstream: matrix.times(upstream, transposed=True)

    return forward(tf.convert_to_tensor(table))


def summed_terms(courses: CourseSet, table: tf.Tensor) -> tf.Tensor:
    """See `Operations.summed_terms`. `weighted_sums` would do, but these cells are already sorted both ways."""

    def sums(cells: tf.Tensor, rows: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
        return tf.sparse.segment_sum(table, cells[1], cells[0], num_segments=rows)

    @tf.custom_gradient
    def forward(table: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        summed = sums(courses.by_course, tf.size(courses.numbers), table) * courses.scales
        return summed, lambda upstream: sums(courses.by_term, table.shape[0], upstream * courses.scales)

    return forward(tf.convert_to_tensor(table))


TENSORFLOW = Operations(
    tf.concat,
    tf.reshape,
    tf.split,
    tf.gather,
    tf.reduce_mean,
    tf.ones,
    tf.size,
    tf.nn.relu,
    weighted_sums,
    summed_terms,
)


class SequenceNetwork:
    """A network that is being trained.

    Weights whose names start with `course_` have a row for each course: the trainer updates them by row, and they are
    padded when the catalogue grows.
    """

    def __init__(self, encoder: Encoder, dropout: float, seed: int) -> None:
        self.settings = settings = encoder.settings
        self.plain_size = encoder.plain_size
        embedded_size = len(settings.pools) * settings.width + 2 * settings.field_width
        self.weights = {name: tf.Variable(start) for name, start in _starts(encoder, embedded_size, seed).items()}
        self.forward = Forward(settings, self.weights, TENSORFLOW)
        # Picking from fixed patterns saves drawing a random number for every unit of every example.
        draws = np.random.default_rng(seed).random((DROPOUT_PATTERNS, embedded_size))
        self.dropout_patterns = tf.constant((draws >= dropout) / (1 - dropout), tf.float32)

    def queries(self, inputs: Inputs, vectors: CourseVectors, dropout_seed: tf.Tensor | None = None) -> tf.Tensor:
        """`Forward.queries`, with dropout if there is a seed for it."""
        if dropout_seed is None or not self.settings.dropout:
            return self.forward.queries(inputs, vectors)
        patterns = tf.random.stateless_uniform(tf.shape(inputs.cluster), dropout_seed, 0, DROPOUT_PATTERNS, tf.int32)
        return self.forward.queries(inputs, vectors, tf.gather(self.dropout_patterns, patterns))

    def export_weights(self) -> dict[str, np.ndarray]:
        """Every weight as a NumPy array, by the name under which a model stores it."""
        return {name: weight.numpy() for name, weight in self.weights.items()}


def _starts(encoder: Encoder, embedded_size: int, seed: int) -> dict[str, tf.Tensor]:
    """Each weight's random first value."""
    settings, (courses, terms), seeds = encoder.settings, encoder.content.shape, itertools.count(seed)

    def normal(shape: tuple[int, int], stddev: float) -> tf.Tensor:
        return tf.random.stateless_normal(shape, [next(seeds), 0], stddev=stddev)

    def dense(name: str, inputs: int, units: int) -> dict[str, tf.Tensor]:
        limit = (6 / (inputs + units)) ** 0.5  # Glorot's
        kernel = tf.random.stateless_uniform((inputs, units), [next(seeds), 0], -limit, limit)
        return {f"{name}_kernel": kernel, f"{name}_bias": tf.zeros(units)}

    query_size = settings.width if settings.tied else settings.hidden[-1]
    starts = {
        "course_input": normal((courses, settings.width), 0.05),
        "course_output": normal((courses, query_size), 0.01 if settings.tied else 0.1),
        "course_bias": tf.zeros((courses, 1)),
        "terms": normal((max(terms, 1), settings.width), 0.05),
        "fields": normal((encoder.fields.embedded_size, settings.field_width), 0.05),
    }
    sizes = [embedded_size + encoder.plain_size, *settings.hidden]
    for layer, pair in enumerate(itertools.pairwise(sizes)):
        starts |= dense(f"hidden{layer}", *pair)
    if settings.tied:
        starts |= dense("linear", sizes[0], query_size) | dense("projection", sizes[-1], query_size)
        # The query starts near the poolings' mean, so courses that are taken together draw close from the first step.
        mean = np.tile(np.eye(query_size, dtype=np.float32), (len(settings.pools), 1)) / len(settings.pools)
        starts["linear_kernel"] = 0.3 * starts["linear_kernel"] + np.pad(mean, [(0, sizes[0] - len(mean)), (0, 0)])
    if "last" in settings.pools:
        starts["course_last"] = normal((courses, settings.width), 0.05)
    if settings.per_cluster == "head":
        starts["heads"] = tf.zeros((encoder.data_sets, 2 * query_size))
    return starts
