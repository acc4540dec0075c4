"""The Keras network. It turns a history and fields into a query, whose dot product with a course is the logit."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from moocrec_spark.models.sodnn.inputs import CourseSet, Encoder, Inputs

INPUTS = Inputs(
    course_cells=tf.TensorSpec([None, 2], tf.int64),
    course_weights=tf.TensorSpec([None], tf.float32),
    field_cells=tf.TensorSpec([None, 2], tf.int64),
    field_weights=tf.TensorSpec([None], tf.float32),
    plain=tf.TensorSpec([None, None], tf.float32),
    cluster=tf.TensorSpec([None], tf.int64),
)


DROPOUT_PATTERNS = 4096
"""The number of precomputed dropout masks, from which each example draws one."""
_POOLED_RMS = 0.3
"""With `network.normalise`, each pooled vector is scaled to this root mean square."""


def weighted_sums(cells: tf.Tensor, weights: tf.Tensor, rows: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    """Multiply a sparse matrix by `table`, (n, width), giving (rows, width).

    The matrix has the values `weights`, (cells,), at the coordinates `cells`, (cells, 2).
    """

    def product(cells: tf.Tensor, rows: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
        shape = tf.stack([tf.cast(rows, tf.int64), tf.shape(table, tf.int64)[0]])
        return tf.raw_ops.SparseTensorDenseMatMul(a_indices=cells, a_values=weights, a_shape=shape, b=table)

    @tf.custom_gradient  # TensorFlow's own walks the table by column, which is several times slower
    def forward(table: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return product(cells, rows, table), lambda upstream: product(cells[:, ::-1], tf.shape(table)[0], upstream)

    return forward(tf.convert_to_tensor(table))


def summed_terms(courses: CourseSet, table: tf.Tensor) -> tf.Tensor:
    """The scaled sum of each course's rows of `table`, (terms, width), giving (courses, width).

    `weighted_sums` would do, but TensorFlow's kernel for unweighted sums is much faster.
    """

    def sums(cells: tf.Tensor, rows: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
        return tf.sparse.segment_sum(table, cells[1], cells[0], num_segments=rows)

    @tf.custom_gradient
    def forward(table: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        summed = sums(courses.by_course, tf.size(courses.numbers), table) * courses.scales
        return summed, lambda upstream: sums(courses.by_term, table.shape[0], upstream * courses.scales)

    return forward(tf.convert_to_tensor(table))


class CourseVectors(NamedTuple):
    """The vectors of the courses in a `CourseSet`."""

    embeddings: tf.Tensor
    """(courses, width): a course's own vector plus those of its traits and title words."""
    outputs: tf.Tensor
    """(courses, query size + 1): the output layer's weights, with the bias in the last column."""
    as_last: tf.Tensor | None
    """(courses, width): added to a course's embedding in the `last` pooling. None without that pooling."""


class SequenceNetwork(keras.Model):
    """Pooled course embeddings and learner fields, through ReLU layers, to a query vector.

    Weights whose names start with `course_` have a row for each course: the trainer updates them by row, and they are
    padded when the catalogue grows.
    """

    def __init__(self, encoder: Encoder, seed: int) -> None:
        super().__init__()
        self.settings = settings = encoder.settings
        self.plain_size = encoder.plain_size
        courses, terms = encoder.content.shape
        seeds = itertools.count(seed)

        def table(name: str, shape: tuple[int, ...], stddev: float) -> keras.Variable:
            start = keras.initializers.RandomNormal(stddev=stddev, seed=next(seeds)) if stddev else "zeros"
            return self.add_weight(shape=shape, initializer=start, name=name)

        def dense(name: str, inputs: int, units: int, activation: str | None = None) -> keras.layers.Dense:
            layer = keras.layers.Dense(
                units, activation, kernel_initializer=keras.initializers.GlorotUniform(next(seeds)), name=name
            )
            layer.build((None, inputs))
            return layer

        query_size = settings.width if settings.tied else settings.hidden[-1]
        self.course_input = table("course_input", (courses, settings.width), 0.05)
        self.course_output = table("course_output", (courses, query_size), 0.01 if settings.tied else 0.1)
        self.course_bias = table("course_bias", (courses, 1), 0)
        self.terms = table("terms", (max(terms, 1), settings.width), 0.05)
        self.fields = table("fields", (encoder.fields.embedded_size, settings.field_width), 0.05)
        sizes = [len(settings.pools) * settings.width + 2 * settings.field_width + self.plain_size, *settings.hidden]
        self.hidden = [dense(f"hidden{i}", *pair, "relu") for i, pair in enumerate(itertools.pairwise(sizes))]
        if settings.tied:
            self.linear, self.projection = (
                dense("linear", sizes[0], query_size),
                dense("projection", sizes[-1], query_size),
            )
        if "last" in settings.pools:
            self.course_last = table("course_last", (courses, settings.width), 0.05)
        if settings.per_cluster == "head":
            self.heads = table("heads", (encoder.data_sets, 2 * query_size), 0)
        # Picking from fixed patterns saves drawing a random number for every unit of every example.
        draws = np.random.default_rng(seed).random((DROPOUT_PATTERNS, sizes[0] - self.plain_size))
        self.dropout_patterns = tf.constant((draws >= settings.dropout) / (1 - settings.dropout), tf.float32)
        self.built = True

    def vectors(self, courses: CourseSet) -> CourseVectors:
        """Look up these courses' vectors, to pass to `call`."""

        def rows(table: keras.Variable) -> tf.Tensor:
            return tf.gather(table.value, courses.numbers)

        embeddings = rows(self.course_input) + summed_terms(courses, self.terms.value)
        outputs = rows(self.course_output) + embeddings if self.settings.tied else rows(self.course_output)
        as_last = rows(self.course_last) if "last" in self.settings.pools else None
        return CourseVectors(embeddings, tf.concat([outputs, rows(self.course_bias)], axis=1), as_last)

    def call(self, inputs: Inputs, vectors: CourseVectors, dropout_seed: tf.Tensor | None = None) -> tf.Tensor:
        """The queries, (examples, query size + 1), whose product with `vectors.outputs` transposed is the logits.

        The last column is 1, to pick up the bias. Dropout applies only if there is a `dropout_seed`.
        """
        settings, count, poolings = self.settings, tf.shape(inputs.cluster)[0], len(self.settings.pools)
        history = weighted_sums(inputs.course_cells, inputs.course_weights, count * poolings, vectors.embeddings)
        if vectors.as_last is not None:
            last = tf.where(inputs.course_cells[:, 0] % poolings == settings.pools.index("last"))[:, 0]
            cells, weights = tf.gather(inputs.course_cells, last), tf.gather(inputs.course_weights, last)
            history += weighted_sums(cells, weights, count * poolings, vectors.as_last)
        if settings.normalise:
            history *= _POOLED_RMS * tf.math.rsqrt(tf.reduce_mean(history * history, axis=1, keepdims=True) + 1e-3)
        history = tf.reshape(history, [count, poolings * settings.width])
        fields = weighted_sums(inputs.field_cells, inputs.field_weights, count * 2, self.fields.value)
        embedded = tf.concat([history, tf.reshape(fields, [count, 2 * settings.field_width])], axis=1)
        if dropout_seed is not None and settings.dropout:
            patterns = tf.random.stateless_uniform([count], dropout_seed, 0, DROPOUT_PATTERNS, tf.int32)
            embedded *= tf.gather(self.dropout_patterns, patterns)
        query = joined = tf.concat([embedded, tf.reshape(inputs.plain, [count, self.plain_size])], axis=1)
        for layer in self.hidden:
            query = layer(query)
        if settings.tied:
            query = self.projection(query) + self.linear(joined)
        if settings.per_cluster == "head":
            scale, shift = tf.split(tf.gather(self.heads.value, inputs.cluster), 2, axis=1)
            query = query * (1 + scale) + shift
        return tf.concat([query, tf.ones([count, 1])], axis=1)

    def _named(self) -> dict[str, keras.Variable]:
        layers = {f"{layer.name}_{weight.name}": weight for layer in self.layers for weight in layer.weights}
        return {weight.name: weight for weight in self.weights if weight.name not in ("kernel", "bias")} | layers

    def export_weights(self) -> dict[str, np.ndarray]:
        """Every weight as a NumPy array, by the name under which a model stores it."""
        return {name: weight.numpy() for name, weight in self._named().items()}

    def import_weights(self, arrays: dict[str, np.ndarray]) -> None:
        for name, weight in self._named().items():
            weight.assign(arrays[name])
