"""The training loop: the same steps as `model.fit`, compiled by XLA many batches at a time."""

import math
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from mltasks.antenna.data.dataset import Array, Integers
from mltasks.antenna.examples import Examples
from mltasks.antenna.inference import Inference
from mltasks.antenna.losses import window_losses
from mltasks.antenna.networks import build_network
from mltasks.antenna.settings import Settings

_WINDOWS_PER_CALL = 4096
_AVERAGED_STEPS = 500  # About so many of the last make up the weights that `copy` is judged by.

# TensorFlow takes each new loop for the same one traced again, and fills the log with advice.
tf.get_logger().addFilter(lambda record: "tf.function retracing" not in record.getMessage())


class TrainingLoop:
    """A network, its optimizer and their compiled loop, which serve one trial after another."""

    def __init__(self, settings: Settings, examples: Examples) -> None:
        self._settings = settings
        self._shape = (max(1, _WINDOWS_PER_CALL // settings.batch_size), settings.batch_size)
        self._trained = build_network(settings, examples)
        # The one to score and to save. With `copy`, it has a running average of the weights.
        self.network = build_network(settings, examples) if settings.copy else self._trained
        self.inference = Inference(self.network, settings, examples.choices)
        self._optimizer = keras.optimizers.get(
            {"class_name": settings.optimizer, "config": settings.optimizer_arguments()}
        )
        self._optimizer.build(self._trained.trainable_variables)
        self._optimizer_start = [variable.numpy() for variable in self._optimizer.variables]
        self._networks = list(dict.fromkeys([self._trained, self.network]))
        self._variables = [variable for each in self._networks for variable in each.variables]
        self._variables += self._optimizer.variables
        self._run_batches = tf.function(self._batches, jit_compile=True, autograph=False)

    def compile(self, examples: Examples) -> None:
        """Compile now, and not during the first epoch. This trains on no window."""
        self._train_on(examples, np.zeros(1, np.int64), count=0)
        self.inference.compile(examples)

    def start(self, network: keras.Model, lr: float | None) -> None:
        """Forget all training, and take on this network's weights and dropout seeds."""
        values = [variable.numpy() for variable in network.variables]
        self.restore(values * len(self._networks) + self._optimizer_start)
        if lr is not None:
            self._optimizer.learning_rate = lr

    def state(self) -> list[Array]:
        """All that further training depends on."""
        return [variable.numpy() for variable in self._variables]

    def restore(self, state: Sequence[Array]) -> None:
        for variable, value in zip(self._variables, state, strict=True):
            variable.assign(value)

    def train(self, examples: Examples, order: Integers) -> float:
        """Make one pass over the examples at these indices, and return their mean loss."""
        per_call, total = math.prod(self._shape), 0.0
        for start in range(0, len(order), per_call):
            chunk = order[start : start + per_call]
            total += self._train_on(examples, chunk, len(chunk))
        return total / len(order)

    def _train_on(self, examples: Examples, windows: Integers, count: int) -> float:
        # Every call has the same shape, as each new one would be compiled afresh.
        padded = np.resize(windows, self._shape)
        inputs = examples.inputs(padded)
        labels = np.stack([examples.labels[padded], examples.plain_labels[padded]], axis=1)
        return float(self._run_batches(inputs, labels, np.array(count), np.float32(len(examples))))

    def _batches(
        self, inputs: list[tf.Tensor], labels: tf.Tensor, count: tf.Tensor, among: tf.Tensor
    ) -> tf.Tensor:
        """Train on the first `count` windows, `among` so many, and return their losses' sum."""
        size = self._settings.batch_size

        def step(batch: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            real = tf.cast(batch * size + tf.range(size, dtype=tf.int64) < count, tf.float32)
            loss = self._step([array[batch] for array in inputs], labels[batch], real, among)
            return batch + 1, total + loss

        start = (tf.zeros((), tf.int64), tf.zeros(()))
        return tf.while_loop(lambda batch, _: batch * size < count, step, start)[1]

    def _step(
        self, inputs: list[tf.Tensor], labels: tf.Tensor, real: tf.Tensor, among: tf.Tensor
    ) -> tf.Tensor:
        settings, network = self._settings, self._trained
        with tf.GradientTape() as tape:
            scores, *plain = tf.nest.flatten(network(inputs, training=True))
            objective = total = tf.reduce_sum(window_losses(settings, scores, labels[0]) * real)
            if plain:
                losses = window_losses(settings, plain[0], tf.maximum(labels[1], 0))
                objective += tf.reduce_sum(tf.where(labels[1] < 0, 0.0, losses * real))
            objective /= tf.reduce_sum(real)
            for penalty in network.losses:
                objective += penalty / among
        # A window of one step leaves the recurrent weights unused.
        weights = [variable.value for variable in network.trainable_variables]
        self._optimizer.apply(tape.gradient(objective, weights, unconnected_gradients="zero"))
        if self.network is not network:
            self._average(weights)
        return total

    def _average(self, weights: list[tf.Variable]) -> None:
        """Early on, the average covers about the last ninth of the steps."""
        steps = tf.cast(self._optimizer.iterations, tf.float32)
        share = tf.maximum(9 / (steps + 9), 1 / _AVERAGED_STEPS)
        for average, weight in zip(self.network.trainable_variables, weights, strict=True):
            average.assign_add(share * (weight - average.value))
