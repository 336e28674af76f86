"""Running a network forward. Training and prediction share this, so their figures agree."""

import math
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from mltasks.antenna.data.dataset import Array, Integers
from mltasks.antenna.examples import Examples
from mltasks.antenna.losses import window_losses
from mltasks.antenna.settings import Settings

_BATCH = 256


@dataclass(frozen=True, eq=False)
class TopOutputs:
    """What a network made of some windows."""

    outputs: Integers  # The likeliest, best first.
    probabilities: Array  # Of those outputs.
    losses: Array  # Meaningless for a window without a label.


@dataclass(frozen=True, eq=False)
class Score:
    hits: NDArray[np.bool_]  # For each window and each of its top outputs: is that the next cell?
    loss: float  # The mean over the windows that have a label.


class Inference:
    """Finds the `top` of a network's first `choices` outputs, with its weights of the moment."""

    def __init__(
        self, network: keras.Model, settings: Settings, choices: int, top: int = 5
    ) -> None:
        self._top = min(top, choices)

        def rank(inputs: list[tf.Tensor], labels: tf.Tensor) -> tuple[tf.Tensor, ...]:
            scores = network(inputs, training=False)
            _, outputs = tf.math.top_k(scores[:, :choices], self._top)
            activations = keras.activations.get(settings.activation)(scores)
            probabilities = tf.gather(activations, outputs, batch_dims=1)
            return outputs, probabilities, window_losses(settings, scores, tf.maximum(labels, 0))

        self._rank = tf.function(rank, jit_compile=True, autograph=False)

    def rank(self, examples: Examples, windows: Integers) -> TopOutputs:
        """Rank the examples at these indices, of which there must be at least one."""
        # Every batch has the same shape, as each new one would be compiled afresh.
        batches = np.resize(windows, (math.ceil(len(windows) / _BATCH), _BATCH))
        results = [
            self._rank([array[batch] for array in examples.inputs], examples.labels[batch])
            for batch in batches
        ]
        return TopOutputs(
            *(np.concatenate(part)[: len(windows)] for part in zip(*results, strict=True))
        )

    def score(self, examples: Examples) -> Score:
        """A window whose next cell has no output is a miss, without the network being asked."""
        labelled = np.flatnonzero(examples.labels >= 0)
        hits = np.zeros((len(examples), self._top), dtype=bool)
        if not len(labelled):
            return Score(hits, np.nan)
        likeliest = self.rank(examples, labelled)
        hits[labelled] = likeliest.outputs == examples.labels[labelled, None]
        return Score(hits, float(likeliest.losses.mean()))
