"""One data-parallel step: each rank's gradients are summed, and every rank applies the sum."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import tensorflow as tf

from moocrec_spark.models.sodnn.examples import Batch
from moocrec_spark.models.sodnn.inputs import CourseSet, Inputs
from moocrec_spark.models.sodnn.network import SequenceNetwork, SparseMatrix
from moocrec_spark.models.sodnn.optimizer import AdamW, RowAdamW
from moocrec_spark.models.sodnn.schedule import momentum

SumOverRanks = Callable[[list[tf.Tensor]], list[tf.Tensor]]
"""An allreduce: returns each tensor summed over all ranks."""
Compiled = Callable[..., tf.Tensor]

_CELLS, _NUMBERS = tf.TensorSpec([None, 2], tf.int64), tf.TensorSpec([None], tf.int64)
_FLOATS = tf.TensorSpec([None], tf.float32)
_PAIRS = tf.TensorSpec([2, None], tf.int32)
_COURSES = CourseSet(_NUMBERS, tf.TensorSpec([None, 1], tf.float32), _PAIRS, _PAIRS)
_RATE, _SEED = tf.TensorSpec([], tf.float32), tf.TensorSpec([2], tf.int64)


class Trainer:
    """Compiled training steps for a network.

    `step` and `bpr_step` take a list of batches, a learning rate and a random seed, and update the weights. `loss` only
    measures the batches. Each returns a tensor of shape (2,): the loss and the examples' weight, summed over all ranks.
    The list has `batches_per_step` batches, all with the same `courses`.
    """

    def __init__(self, network: SequenceNetwork, sum_over_ranks: SumOverRanks, weight_decay: float) -> None:
        self.network, self.sum_over_ranks = network, sum_over_ranks
        self.weights = [*network.weights.values()]
        self.on_gpu = "GPU" in self.weights[0].device
        # Most operations are too small to share among cores, so a CPU works on two halves of a step side by side.
        self.batches_per_step = 1 if self.on_gpu else 2
        self.optimizers = [
            (RowAdamW if name.startswith("course_") else AdamW)(
                weight, weight_decay * ("bias" not in name), momentum(network.settings)
            )
            for name, weight in network.weights.items()
        ]
        self.steps = tf.Variable(0.0, dtype=tf.float64)
        self.state = [*(variable for optimizer in self.optimizers for variable in optimizer.state), self.steps]
        inputs = Inputs(_CELLS, _FLOATS, _CELLS, _FLOATS, tf.TensorSpec([None, network.plain_size]), _NUMBERS)
        self._signature = [
            Batch(_COURSES, inputs, _NUMBERS, _FLOATS, _CELLS, _CELLS, _FLOATS, _FLOATS)
        ] * self.batches_per_step

    @cached_property
    def step(self) -> Compiled:
        return _compiled(self._step, self._signature, _RATE, _SEED)

    @cached_property
    def bpr_step(self) -> Compiled:
        return _compiled(self._bpr_step, self._signature, _RATE, _SEED)

    @cached_property
    def loss(self) -> Compiled:
        return _compiled(self._loss, self._signature)

    def as_tensors(self, batches: list[Batch]) -> list[Batch]:
        """The same batches, which a step then need not convert."""
        return tf.nest.map_structure(lambda array, spec: tf.constant(array, spec.dtype), batches, self._signature)

    def gradients(self, batches: list[Batch], dropout_seed: tf.Tensor | None) -> tuple[list[tf.Tensor], tf.Tensor]:
        """This rank's gradient for each of `self.weights`, and the summed, weighted cross-entropy that they are of."""
        with tf.GradientTape() as tape:
            forwards = self._forward(batches, dropout_seed)
        upstream, losses = [], []
        for batch, (queries, outputs) in zip(batches, forwards, strict=True):
            chances, loss = self._softmax(batch, queries, outputs)
            upstream.append(_softmax_gradients(batch, queries, outputs, chances))
            losses.append(loss)
        return tape.gradient(forwards, self.weights, upstream), tf.add_n(losses)

    def export_state(self) -> list[np.ndarray]:
        """The weights and the optimizers' state, for a checkpoint."""
        return [variable.numpy() for variable in self.state]

    def import_state(self, state: list[np.ndarray]) -> None:
        for variable, value in zip(self.state, state, strict=True):
            variable.assign(value)

    def _forward(self, batches: list[Batch], dropout_seed: tf.Tensor | None) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """Each batch's queries, (examples, n), and output vectors, (columns, n), whose bias has the logQ correction."""
        vectors, found = self.network.forward.vectors(batches[0].courses), []
        for number, batch in enumerate(batches):
            outputs = tf.gather(vectors.outputs, batch.columns)
            correction = tf.pad(batch.log_chance[:, None], [[0, 0], [outputs.shape[1] - 1, 0]])
            seed = None if dropout_seed is None else _own(dropout_seed, number)
            found.append((self.network.queries(batch.inputs, vectors, seed), outputs - correction))
        return found

    def _softmax(self, batch: Batch, queries: tf.Tensor, outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The probabilities, (examples, columns), with taken courses masked, and the summed cross-entropy."""
        logits = tf.matmul(queries, outputs, transpose_b=True)
        masks = tf.fill(tf.shape(batch.taken)[:1], -1e9)
        if self.on_gpu:
            logits = tf.tensor_scatter_nd_add(logits, batch.taken, masks)
        else:  # much faster on a CPU, but it has no GPU kernel
            logits = tf.sparse.add(logits, tf.SparseTensor(batch.taken, masks, tf.shape(logits, tf.int64)))
        chances = tf.nn.softmax(logits)
        label_weights = batch.label_shares * tf.gather(batch.weights, batch.labels[:, 0])
        return chances, -tf.reduce_sum(label_weights * tf.math.log(tf.gather_nd(chances, batch.labels) + 1e-12))

    def _step(self, batches: list[Batch], rate: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        return self._apply(*self.gradients(batches, seed), batches, rate)

    def _bpr_step(self, batches: list[Batch], rate: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            embeddings = self.network.forward.vectors(batches[0].courses).embeddings
            loss = tf.add_n([self._bpr_loss(embeddings, batch, _own(seed, i)) for i, batch in enumerate(batches)])
        return self._apply(tape.gradient(loss, self.weights), loss, batches, rate)

    def _bpr_loss(self, embeddings: tf.Tensor, batch: Batch, seed: tf.Tensor) -> tf.Tensor:
        """BPR on the embeddings: a learner, as the mean of their courses, prefers the next one to a random one."""
        inputs, poolings = batch.inputs, len(self.network.settings.pools)
        count, example = tf.shape(inputs.cluster)[0], batch.labels[:, 0]
        history = tf.gather(embeddings, inputs.course_cells[:, 1])
        learners = tf.math.unsorted_segment_mean(history, inputs.course_cells[:, 0] // poolings, count)
        liked = tf.gather(embeddings, tf.gather(batch.columns, batch.labels[:, 1]))
        drawn = tf.random.stateless_uniform(tf.shape(example), seed, 0, tf.shape(embeddings, tf.int64)[0], tf.int64)
        margins = tf.reduce_sum(tf.gather(learners, example) * (liked - tf.gather(embeddings, drawn)), axis=1)
        return tf.reduce_sum(tf.nn.softplus(-margins) * batch.label_shares * tf.gather(batch.weights, example))

    def _loss(self, batches: list[Batch]) -> tf.Tensor:
        forwards = zip(batches, self._forward(batches, None), strict=True)
        loss = tf.add_n([self._softmax(batch, *forward)[1] for batch, forward in forwards])
        return self.sum_over_ranks([_totals(loss, batches)])[0]

    def _apply(self, gradients: list[tf.Tensor], loss: tf.Tensor, batches: list[Batch], rate: tf.Tensor) -> tf.Tensor:
        """Sum the gradients over the ranks, divide by the examples' total weight, and update the weights."""
        # A table's gradient has a row for each of the step's courses, which are the same on every rank.
        dense = {
            optimizer: gradient.values if isinstance(optimizer, RowAdamW) else tf.convert_to_tensor(gradient)
            for optimizer, gradient in zip(self.optimizers, gradients, strict=True)
            if gradient is not None
        }
        *summed, totals = self.sum_over_ranks([*dense.values(), _totals(loss, batches)])
        step, per_example = tf.cast(self.steps.assign_add(1), tf.float32), tf.math.divide_no_nan(1.0, totals[1])
        for optimizer, gradient in zip(dense, summed, strict=True):
            if isinstance(optimizer, RowAdamW):
                optimizer.apply(gradient * per_example, batches[0].courses.numbers, rate, step)
            else:
                optimizer.apply(gradient * per_example, rate, step)
        return totals


def _compiled(function: Compiled, *signature: object) -> Compiled:
    """Traced for this one signature, so that a call need not look for the trace that fits its arguments."""
    return tf.function(function, autograph=False).get_concrete_function(*signature)


def _softmax_gradients(
    batch: Batch, queries: tf.Tensor, outputs: tf.Tensor, chances: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The cross-entropy's gradients for `queries` and `outputs`. TensorFlow's own halve the step's speed on a CPU."""
    labels = SparseMatrix(batch.labels, batch.label_shares, tf.shape(queries)[0], tf.shape(outputs)[0])
    weighted = queries * (weights := batch.weights[:, None])
    return (
        (tf.matmul(chances, outputs) - labels.times(outputs)) * weights,
        # On a CPU, this is faster than multiplying the transposed chances.
        tf.transpose(tf.matmul(weighted, chances, transpose_a=True)) - labels.times(weighted, transposed=True),
    )


def _own(seed: tf.Tensor, number: int) -> tf.Tensor:
    """The seed of a step's batch with this `number`. The step's seed has the rank in its lowest bits."""
    return tf.add(seed, [number << 24, 0])


def _totals(loss: tf.Tensor, batches: list[Batch]) -> tf.Tensor:
    return tf.stack([loss, tf.add_n([tf.reduce_sum(batch.weights) for batch in batches])])
