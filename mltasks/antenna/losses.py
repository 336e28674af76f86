"""The loss of each window, given a network's scores and the output that should have won."""

from collections.abc import Callable

import keras
import tensorflow as tf

from mltasks.antenna.keras_private import without_logits
from mltasks.antenna.settings import Settings


def window_losses(settings: Settings, scores: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    if (settings.activation, settings.loss) == ("softmax", "categorical_crossentropy"):
        return cross_entropy(scores, labels)
    outputs = keras.activations.get(settings.activation)(scores)
    if (settings.activation, settings.loss) != ("sigmoid", "binary_crossentropy"):
        outputs = without_logits(outputs)
    return keras.losses.get(settings.loss)(tf.one_hot(labels, scores.shape[-1]), outputs)


def cross_entropy(scores: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """Softmax and cross-entropy together.

    With TensorFlow's own op, XLA fuses the maximum into the output layer's product, which then
    takes three times as long.
    """

    def with_gradient(scores: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        highest = tf.reduce_max(scores, axis=1)
        odds = tf.exp(scores - highest[:, None])
        total = tf.reduce_sum(odds, axis=1)

        def gradient(weights: tf.Tensor) -> tf.Tensor:
            wanted = tf.one_hot(labels, scores.shape[1])
            return odds * (weights / total)[:, None] - wanted * weights[:, None]

        return tf.math.log(total) + highest - tf.gather(scores, labels, batch_dims=1), gradient

    return tf.custom_gradient(with_gradient)(scores)
