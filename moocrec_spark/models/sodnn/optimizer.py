"""AdamW through TensorFlow's fused kernel, since Keras' optimizer makes a dozen passes over every table."""

import tensorflow as tf

BETA_2 = 0.99
"""The decay rate of Adam's second moment. That of the first is an optimizer's `momentum`."""


class AdamW:
    """AdamW for one dense weight. `state` is the weight and its two moments."""

    def __init__(self, weight: tf.Variable, decay: float, momentum: float) -> None:
        self.decay, self.momentum, self.state = decay, momentum, _with_moments(weight)

    def apply(self, gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor) -> None:
        """Update the weight at this learning `rate`. `step` counts from 1, for Adam's bias correction."""
        self.state[0].assign(self.state[0] * tf.exp(-rate * self.decay))
        _adam(self.state, gradient, rate, step, self.momentum)


class RowAdamW:
    """Lazy AdamW for an embedding table, which updates only the rows that a step reads.

    The weight decay that a row missed is applied when it is next read, from the sum of the learning rates since.
    """

    def __init__(self, table: tf.Variable, decay: float, momentum: float) -> None:
        self.decay, self.momentum, self.tables = decay, momentum, _with_moments(table)
        self.rates = tf.Variable(0.0, dtype=tf.float64)  # summed over the steps so far
        self.rates_when_read = tf.Variable(tf.zeros([table.shape[0], 1], tf.float64))
        self.state = [*self.tables, self.rates, self.rates_when_read]
        self.rows = [tf.Variable(table[:0], shape=[None, table.shape[1]]) for _ in self.tables]

    def apply(self, gradient: tf.Tensor, numbers: tf.Tensor, rate: tf.Tensor, step: tf.Tensor) -> None:
        """Update the rows `numbers`, (rows,), by `gradient`, (rows, width)."""
        rates, before = self.rates.assign_add(tf.cast(rate, tf.float64)), tf.gather(self.rates_when_read, numbers)
        self.rates_when_read.scatter_update(tf.IndexedSlices(tf.zeros_like(before) + rates, numbers))
        weights, first, second = (tf.gather(table, numbers) for table in self.tables)
        weights *= tf.exp(tf.cast(before - rates, tf.float32) * self.decay)
        for rows, values in zip(self.rows, (weights, first, second), strict=True):
            rows.assign(values)
        _adam(self.rows, gradient, rate, step, self.momentum)
        for table, rows in zip(self.tables, self.rows, strict=True):
            table.scatter_update(tf.IndexedSlices(rows.value(), numbers))


def _with_moments(weight: tf.Variable) -> list[tf.Variable]:
    return [weight, tf.Variable(tf.zeros_like(weight)), tf.Variable(tf.zeros_like(weight))]


def _adam(state: list[tf.Variable], gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor, momentum: float) -> None:
    weight, first, second = (variable.handle for variable in state)
    moments = {"beta1": momentum, "beta2": BETA_2, "beta1_power": momentum**step, "beta2_power": BETA_2**step}
    tf.raw_ops.ResourceApplyAdam(var=weight, m=first, v=second, grad=gradient, lr=rate, epsilon=1e-7, **moments)
