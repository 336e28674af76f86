"""Running a network forward. Training and prediction share this, so their figures agree."""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from mltasks.antenna.dataset import Integers
from mltasks.antenna.examples import Array, Examples
from mltasks.antenna.losses import window_losses
from mltasks.antenna.settings import Settings

_BATCH = 256


@dataclass(frozen=True, eq=False)
class Ranking:
    """What a network made of each window."""

    outputs: Integers  # The likeliest, best first.
    probabilities: Array  # Of those outputs.
    losses: Array  # Meaningless for a window without a label.


class Ranker:
    """Finds the `top` of a network's first `choices` outputs, with its weights of the moment."""

    def __init__(
        self, network: keras.Model, settings: Settings, choices: int, top: int = 5
    ) -> None:
        def rank(inputs: list[tf.Tensor], labels: tf.Tensor) -> tuple[tf.Tensor, ...]:
            scores = network(inputs, training=False)
            _, outputs = tf.math.top_k(scores[:, :choices], min(top, choices))
            activations = keras.activations.get(settings.activation)(scores)
            probabilities = tf.gather(activations, outputs, batch_dims=1)
            return outputs, probabilities, window_losses(settings, scores, tf.maximum(labels, 0))

        inputs = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in network.inputs]
        signature = [inputs, tf.TensorSpec([None], tf.int64)]
        self._rank = tf.function(rank, input_signature=signature, autograph=False)

    def __call__(self, examples: Examples) -> Ranking:
        batches = [
            self._rank([array[rows] for array in examples.inputs], examples.labels[rows])
            for start in range(0, len(examples), _BATCH)
            for rows in [slice(start, start + _BATCH)]
        ]
        return Ranking(*(np.concatenate(parts) for parts in zip(*batches, strict=True)))
