"""Keras layers with the same weights and results, rearranged into fewer, larger matrix products.

They hold only for the options that `networks` uses. Models are saved with the stock layers.
"""

import tensorflow as tf
from keras import layers

from mltasks.antenna.keras_private import State, UnrolledRNN


class Conv1D(layers.Conv1D):  # type: ignore[misc]
    """A causal convolution as one product, since XLA's convolutions are slow on a CPU."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        width, steps = self.kernel.shape[0], inputs.shape[1]
        padded = tf.pad(inputs, [[0, 0], [width - 1, 0], [0, 0]])
        patches = tf.concat([padded[:, at : at + steps] for at in range(width)], axis=-1)
        return tf.nn.relu(patches @ tf.reshape(self.kernel, (-1, self.filters)) + self.bias)


class CategoryEncoding(layers.CategoryEncoding):  # type: ignore[misc]
    """Multi-hot, without a one-hot vector for each token."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        windows = tf.broadcast_to(tf.range(tf.shape(inputs)[0])[:, None], tf.shape(inputs))
        empty = tf.zeros((tf.shape(inputs)[0], self.num_tokens))
        places = tf.stack([windows, tf.cast(inputs, tf.int32)], axis=-1)
        return tf.tensor_scatter_nd_max(empty, places, tf.ones(tf.shape(inputs)))


class SimpleRNN(UnrolledRNN, layers.SimpleRNN):  # type: ignore[misc]
    def _step(self, projected: tf.Tensor, recurrent: tf.Tensor, state: State) -> State:
        return (tf.tanh(projected + recurrent + self.cell.bias),)


class LSTM(UnrolledRNN, layers.LSTM):  # type: ignore[misc]
    def _step(self, projected: tf.Tensor, recurrent: tf.Tensor, state: State) -> State:
        admit, keep, new, show = tf.split(projected + recurrent + self.cell.bias, 4, axis=-1)
        memory = tf.sigmoid(keep) * state[1] + tf.sigmoid(admit) * tf.tanh(new)
        return tf.sigmoid(show) * tf.tanh(memory), memory


class GRU(UnrolledRNN, layers.GRU):  # type: ignore[misc]
    def _step(self, projected: tf.Tensor, recurrent: tf.Tensor, state: State) -> State:
        input_bias, recurrent_bias = tf.unstack(self.cell.bias)
        x_keep, x_reset, x_new = tf.split(projected + input_bias, 3, axis=-1)
        h_keep, h_reset, h_new = tf.split(recurrent + recurrent_bias, 3, axis=-1)
        keep, reset = tf.sigmoid(x_keep + h_keep), tf.sigmoid(x_reset + h_reset)
        return (keep * state[0] + (1 - keep) * tf.tanh(x_new + reset * h_new),)
