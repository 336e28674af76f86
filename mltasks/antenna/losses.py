"""The loss of each window, given a network's scores and the output that should have won."""

import keras
import tensorflow as tf

from mltasks.antenna.settings import Settings


def window_losses(settings: Settings, scores: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    if (settings.activation, settings.loss) == ("softmax", "categorical_crossentropy"):
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, scores)
    outputs = keras.activations.get(settings.activation)(scores)
    if (settings.activation, settings.loss) != ("sigmoid", "binary_crossentropy"):
        # Keras's cross-entropies look behind any activation for its input, and then apply their
        # own. A new tensor makes them use the one that the sheet asked for.
        outputs = outputs + 0.0
    return keras.losses.get(settings.loss)(tf.one_hot(labels, scores.shape[-1]), outputs)
