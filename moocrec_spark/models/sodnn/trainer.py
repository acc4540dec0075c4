"""One data-parallel step: each rank's gradients are summed, and every rank applies the sum."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from moocrec_spark.models.sodnn.examples import Batch
from moocrec_spark.models.sodnn.inputs import CourseSet, Inputs
from moocrec_spark.models.sodnn.network import SequenceNetwork, SparseMatrix
from moocrec_spark.models.sodnn.optimizer import AdamW, RowAdamW

SumOverRanks = Callable[[list[tf.Tensor]], list[tf.Tensor]]
"""An allreduce: returns each tensor summed over all ranks."""

_CELLS, _NUMBERS = tf.TensorSpec([None, 2], tf.int64), tf.TensorSpec([None], tf.int64)
_FLOATS = tf.TensorSpec([None], tf.float32)
_PAIRS = tf.TensorSpec([2, None], tf.int32)
_COURSES = CourseSet(_NUMBERS, tf.TensorSpec([None, 1], tf.float32), _PAIRS, _PAIRS)
_RATE, _SEED = tf.TensorSpec([], tf.float32), tf.TensorSpec([2], tf.int64)


class Trainer:
    """Compiled training steps for a network.

    `step` and `bpr_step` take a batch, a learning rate and a random seed, and update the weights. `loss` only measures
    a batch. Each returns a tensor of shape (2,): the loss and the examples' weight, summed over all ranks.
    """

    def __init__(self, network: SequenceNetwork, sum_over_ranks: SumOverRanks, weight_decay: float) -> None:
        self.network, self.sum_over_ranks = network, sum_over_ranks
        self.weights = [*network.weights.values()]
        self.on_gpu = "GPU" in self.weights[0].device
        self.optimizers = [
            (RowAdamW if name.startswith("course_") else AdamW)(weight, weight_decay * ("bias" not in name))
            for name, weight in network.weights.items()
        ]
        self.steps = tf.Variable(0.0, dtype=tf.float64)
        self.state = [*(variable for optimizer in self.optimizers for variable in optimizer.state), self.steps]
        inputs = Inputs(_CELLS, _FLOATS, _CELLS, _FLOATS, tf.TensorSpec([None, network.plain_size]), _NUMBERS)
        batch = Batch(_COURSES, inputs, _NUMBERS, _FLOATS, _CELLS, _CELLS, _FLOATS, _FLOATS)
        self.step = tf.function(self._step, input_signature=[batch, _RATE, _SEED], autograph=False)
        self.bpr_step = tf.function(self._bpr_step, input_signature=[batch, _RATE, _SEED], autograph=False)
        self.loss = tf.function(self._loss, input_signature=[batch], autograph=False)

    def gradients(self, batch: Batch, dropout_seed: tf.Tensor | None) -> tuple[list[tf.Tensor], tf.Tensor]:
        """This rank's gradient for each of `self.weights`, and the summed, weighted cross-entropy that they are of."""
        with tf.GradientTape() as tape:
            queries, outputs = self._forward(batch, dropout_seed)
        chances, loss = self._softmax(batch, queries, outputs)
        # The softmax's gradient is written out because TensorFlow's own makes the step about half as fast on a CPU.
        labels = SparseMatrix(batch.labels, batch.label_shares, tf.shape(queries)[0], tf.shape(outputs)[0])
        weighted = queries * (weights := batch.weights[:, None])
        upstream = [
            (tf.matmul(chances, outputs) - labels.times(outputs)) * weights,
            # On a CPU, this is faster than multiplying the transposed chances.
            tf.transpose(tf.matmul(weighted, chances, transpose_a=True)) - labels.times(weighted, transposed=True),
        ]
        return tape.gradient([queries, outputs], self.weights, upstream), loss

    def export_state(self) -> list[np.ndarray]:
        """The weights and the optimizers' state, for a checkpoint."""
        return [variable.numpy() for variable in self.state]

    def import_state(self, state: list[np.ndarray]) -> None:
        for variable, value in zip(self.state, state, strict=True):
            variable.assign(value)

    def _forward(self, batch: Batch, dropout_seed: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        """The queries, (examples, n), and the output vectors, (columns, n), with the logQ correction in their bias."""
        vectors = self.network.forward.vectors(batch.courses)
        outputs = tf.gather(vectors.outputs, batch.columns)
        correction = tf.pad(batch.log_chance[:, None], [[0, 0], [outputs.shape[1] - 1, 0]])
        return self.network.queries(batch.inputs, vectors, dropout_seed), outputs - correction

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

    def _step(self, batch: Batch, rate: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        return self._apply(*self.gradients(batch, seed), batch, rate)

    def _bpr_step(self, batch: Batch, rate: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """BPR on the embeddings: a learner, as the mean of their courses, prefers the next one to a random one."""
        inputs, poolings = batch.inputs, len(self.network.settings.pools)
        count, example = tf.shape(inputs.cluster)[0], batch.labels[:, 0]
        with tf.GradientTape() as tape:
            embeddings = self.network.forward.vectors(batch.courses).embeddings
            history = tf.gather(embeddings, inputs.course_cells[:, 1])
            learners = tf.math.unsorted_segment_mean(history, inputs.course_cells[:, 0] // poolings, count)
            liked = tf.gather(embeddings, tf.gather(batch.columns, batch.labels[:, 1]))
            drawn = tf.random.stateless_uniform(tf.shape(example), seed, 0, tf.shape(embeddings, tf.int64)[0], tf.int64)
            margins = tf.reduce_sum(tf.gather(learners, example) * (liked - tf.gather(embeddings, drawn)), axis=1)
            loss = tf.reduce_sum(tf.nn.softplus(-margins) * batch.label_shares * tf.gather(batch.weights, example))
        return self._apply(tape.gradient(loss, self.weights), loss, batch, rate)

    def _loss(self, batch: Batch) -> tf.Tensor:
        _, loss = self._softmax(batch, *self._forward(batch, None))
        return self.sum_over_ranks([tf.stack([loss, tf.reduce_sum(batch.weights)])])[0]

    def _apply(self, gradients: list[tf.Tensor], loss: tf.Tensor, batch: Batch, rate: tf.Tensor) -> tf.Tensor:
        """Sum the gradients over the ranks, divide by the examples' total weight, and update the weights."""
        totals = tf.stack([loss, tf.reduce_sum(batch.weights)])
        # A table's gradient has a row for each of the batch's courses, which are the same on every rank.
        dense = {
            optimizer: gradient.values if isinstance(optimizer, RowAdamW) else tf.convert_to_tensor(gradient)
            for optimizer, gradient in zip(self.optimizers, gradients, strict=True)
            if gradient is not None
        }
        *summed, totals = self.sum_over_ranks([*dense.values(), totals])
        step, per_example = tf.cast(self.steps.assign_add(1), tf.float32), tf.math.divide_no_nan(1.0, totals[1])
        for optimizer, gradient in zip(dense, summed, strict=True):
            if isinstance(optimizer, RowAdamW):
                optimizer.apply(gradient * per_example, batch.courses.numbers, rate, step)
            else:
                optimizer.apply(gradient * per_example, rate, step)
        return totals
