"""Running a network forward. Training and prediction share this, so their figures agree."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from mltasks.antenna.data.dataset import Array, Integers
from mltasks.antenna.evaluation import Outcomes
from mltasks.antenna.examples import Examples
from mltasks.antenna.losses import cross_entropy, window_losses
from mltasks.antenna.settings import Settings

_BATCH = 256


@dataclass(frozen=True, eq=False)
class Score:
    outcomes: Outcomes
    loss: float  # The mean over the windows that have a label.


class Inference:
    """Uses a network's weights of the moment. Only its first `choices` outputs name cells."""

    def __init__(self, network: keras.Model, settings: Settings, choices: int) -> None:
        self._network, self._settings, self._choices = network, settings, choices
        self._judge_batch = tf.function(self._judge, jit_compile=True, autograph=False)
        self._best_of_batch = tf.function(self._best, jit_compile=True, autograph=False)

    def compile(self, examples: Examples) -> None:
        self._judge_windows(examples, np.zeros(1, np.int64))

    def score(self, examples: Examples) -> Score:
        """A window whose next cell has no output is a miss, without the network being asked."""
        ranks, handover_ranks = np.full((2, len(examples)), np.inf)
        probabilities, loss = np.zeros(len(examples)), math.nan
        if len(asked := np.flatnonzero(examples.labels >= 0)):
            ahead, others_ahead, surprises, losses = self._judge_windows(examples, asked)
            is_named = examples.labels[asked] < self._choices
            ranks[asked] = np.where(is_named, ahead + 1, np.inf)
            handover_ranks[asked] = np.where(is_named, others_ahead + 1, np.inf)
            sharing = np.where(is_named, 1, examples.left_over[asked])
            probabilities[asked], loss = np.exp(-surprises) / sharing, float(losses.mean())
        if self._settings.activation != "softmax":
            probabilities[:] = np.nan
        return Score(Outcomes(ranks, handover_ranks, probabilities), loss)

    def likeliest(self, examples: Examples, top: int) -> tuple[Integers, Array]:
        """For each window, of which there must be one: its best outputs, and their values."""
        outputs, values = _in_batches(
            lambda batch: self._best_of_batch(examples.inputs(batch), top), np.arange(len(examples))
        )
        return outputs, values

    def _scores(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        return tf.nest.flatten(self._network(inputs, training=False))[0]

    def _best(self, inputs: list[tf.Tensor], top: int) -> tuple[tf.Tensor, tf.Tensor]:
        scores = self._scores(inputs)
        _, outputs = tf.math.top_k(scores[:, : self._choices], min(top, self._choices))
        activations = keras.activations.get(self._settings.activation)(scores)
        return outputs, tf.gather(activations, outputs, batch_dims=1)

    def _judge_windows(self, examples: Examples, windows: Integers) -> list[Array]:
        def judge(batch: Integers) -> tuple[tf.Tensor, ...]:
            labels, present = examples.labels[batch], examples.present[batch]
            return tuple(self._judge_batch(examples.inputs(batch), labels, present))

        return _in_batches(judge, windows)

    def _judge(
        self, inputs: list[tf.Tensor], labels: tf.Tensor, present: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        """How many choices lead the label, with and without the present cell, and two losses."""
        scores = self._scores(inputs)
        own = tf.gather(scores, labels, batch_dims=1)[:, None]

        def leads(values: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
            """Of equals the first leads, as in `top_k`. NaN never makes a hit."""
            trails = (values < own) | ((values == own) & (outputs >= labels[:, None]))
            return tf.reduce_sum(tf.cast(~trails, tf.int32), axis=1)

        ahead = leads(scores[:, : self._choices], tf.range(self._choices, dtype=tf.int64))
        of_present = tf.gather(scores, tf.maximum(present, 0)[:, None], batch_dims=1)
        present_leads = tf.where(present >= 0, leads(of_present, present[:, None]), 0)
        losses = window_losses(self._settings, scores, labels)
        return ahead, ahead - present_leads, cross_entropy(scores, labels), losses


def _in_batches(run: Callable[[Integers], tuple[tf.Tensor, ...]], windows: Integers) -> list[Array]:
    # Every batch has the same shape, as each new one would be compiled afresh.
    results = map(run, np.resize(windows, (math.ceil(len(windows) / _BATCH), _BATCH)))
    return [np.concatenate(part)[: len(windows)] for part in zip(*results, strict=True)]
