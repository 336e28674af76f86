"""All code that relies on Keras's or TensorFlow's private API. pyproject.toml caps Keras for it."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import ops

State = tuple[tf.Tensor, ...]  # The layer's output comes first.


class UnrolledRNN:
    """Projects all steps' inputs at once, and does not multiply the first state, which is zero.

    It replaces `inner_loop`, an undocumented method of Keras's recurrent layers.
    """

    cell: Any

    def inner_loop(
        self, sequences: tf.Tensor, initial_state: State, mask: None, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor, State]:
        _, steps, width = sequences.shape
        by_step = tf.reshape(tf.transpose(sequences, [1, 0, 2]), (-1, width))
        first, *later = tf.split(by_step @ self.cell.kernel, steps)
        states = [self._step(first, tf.zeros(first.shape[1:]), initial_state)]
        for projected in later:
            recurrent = states[-1][0] @ self.cell.recurrent_kernel
            states.append(self._step(projected, recurrent, states[-1]))
        outputs = [state[0] for state in states]
        return outputs[-1], tf.stack(outputs, axis=1), states[-1]

    def _step(self, projected: tf.Tensor, recurrent: tf.Tensor, state: State) -> State:
        raise NotImplementedError


def without_logits(outputs: tf.Tensor) -> tf.Tensor:
    """An activation's outputs as a new tensor, so that a loss uses them as they are.

    Keras's cross-entropies otherwise find the activation's input in `_keras_logits`, and apply
    their own activation to it.
    """
    return outputs + 0.0


@contextmanager
def numbering_from(first: int) -> Iterator[None]:
    """Within the block, TensorFlow's names end in these numbers, and not in the process's count."""
    original, ops.uid = ops.uid, itertools.count(first).__next__
    try:
        yield
    finally:
        ops.uid = original
