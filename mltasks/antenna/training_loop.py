"""The training loop: the same steps as `model.fit`, compiled by XLA many batches at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace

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
_LOOPS_KEPT = 8

# TensorFlow takes each new loop for the same one traced again, and fills the log with advice.
tf.get_logger().addFilter(lambda record: "tf.function retracing" not in record.getMessage())


class TrainingLoop:
    """A network, its optimizer and their compiled loop, which serve one trial after another."""

    def __init__(self, settings: Settings, examples: Examples) -> None:
        self._settings = settings
        self._shape = (max(1, _WINDOWS_PER_CALL // settings.batch_size), settings.batch_size)
        self.network = build_network(settings, examples)
        self.inference = Inference(self.network, settings, choices=examples.choices.shape[1])
        self._optimizer = keras.optimizers.get(
            {"class_name": settings.optimizer, "config": settings.optimizer_arguments()}
        )
        self._optimizer.build(self.network.trainable_variables)
        self._optimizer_start = [variable.numpy() for variable in self._optimizer.variables]
        self._variables = [*self.network.variables, *self._optimizer.variables]
        self._run_batches = tf.function(self._batches, jit_compile=True, autograph=False)

    def compile(self, examples: Examples) -> None:
        """Compile now, and not during the first epoch. This trains on no window."""
        one = np.zeros(1, np.int64)
        self._train_on(examples, one, count=0)
        self.inference.rank(examples, one)

    def start(self, network: keras.Model, lr: float | None) -> None:
        """Forget all training, and take on this network's weights and dropout seeds."""
        self.restore([variable.numpy() for variable in network.variables] + self._optimizer_start)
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
        inputs = [array[padded] for array in examples.inputs]
        return float(self._run_batches(inputs, examples.labels[padded], np.array(count)))

    def _batches(self, inputs: list[tf.Tensor], labels: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        """Train on the first `count` windows, and return the sum of their losses."""
        size = self._settings.batch_size

        def step(batch: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            real = tf.cast(batch * size + tf.range(size, dtype=tf.int64) < count, tf.float32)
            loss = self._step([array[batch] for array in inputs], labels[batch], real)
            return batch + 1, total + loss

        start = (tf.zeros((), tf.int64), tf.zeros(()))
        return tf.while_loop(lambda batch, _: batch * size < count, step, start)[1]

    def _step(self, inputs: list[tf.Tensor], labels: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            scores = self.network(inputs, training=True)
            total = tf.reduce_sum(window_losses(self._settings, scores, labels) * real)
            mean = total / tf.reduce_sum(real)
        # A window of one step leaves the recurrent weights unused.
        weights = [variable.value for variable in self.network.trainable_variables]
        self._optimizer.apply(tape.gradient(mean, weights, unconnected_gradients="zero"))
        return total


_loops: dict[object, TrainingLoop] = {}  # The most recently used comes last.


def training_loop_for(settings: Settings, examples: Examples, device: str) -> TrainingLoop:
    """A loop for these settings. Compiling takes seconds, so recent ones are used again."""
    # These settings change the values that a loop works on, not the loop.
    compiled = replace(
        settings, word2vec=False, epochs=1, lr=None, patience=None, seed=0, test_share=0.0
    )
    # A larger batch would only be padded.
    compiled = replace(compiled, batch_size=min(settings.batch_size, len(examples)))
    shapes = tuple(array.shape[1:] for array in (*examples.inputs, examples.choices))
    key = (compiled, shapes, device)
    if (loop := _loops.pop(key, None)) is None:
        loop = TrainingLoop(compiled, examples)
        loop.compile(examples)
    _loops[key] = loop
    if len(_loops) > _LOOPS_KEPT:
        del _loops[next(iter(_loops))]
    return loop
