"""The networks that the `model` column chooses among."""

import random
from typing import Any

import keras
from keras import layers, ops

from mltasks.antenna import fast_layers
from mltasks.antenna.examples import Examples
from mltasks.antenna.settings import Settings

EMBEDDING = "embedding"

_RECURRENT = {"lstm": "LSTM", "cnn": "LSTM", "rnn": "SimpleRNN", "gru": "GRU"}
# An unrolled network trains faster, but each step adds to the time that it takes to compile.
_MOST_UNROLLED_STEPS = 12


def build_network(settings: Settings, examples: Examples, *, stock: bool = False) -> keras.Model:
    """A network that scores each of the examples' choices, with starting weights from the seed.

    A `stock` network has the same weights and outputs, but only Keras's own layers, so that it
    loads anywhere once saved.
    """
    parts = _SeededLayers(settings, stock)
    inputs = [keras.Input(array.shape[1:], dtype=array.dtype.name) for array in examples.inputs]
    if settings.model == "pointer":
        scores = _pointer_scores(parts, *inputs)
    else:
        scores = _sequence_scores(parts, inputs[0], cells=examples.choices.shape[1])
    return keras.Model(inputs, scores, name=settings.model)


def with_activation(network: keras.Model, activation: str) -> keras.Model:
    """The network as it is saved: its scores pass through the output activation."""
    outputs = layers.Activation(activation)(network.outputs[0])
    inputs = network.inputs[0] if len(network.inputs) == 1 else network.inputs
    return keras.Model(inputs, outputs, name=network.name)


class _SeededLayers:
    """Makes layers whose randomness comes from the trial's seed, not from the process's state."""

    def __init__(self, settings: Settings, stock: bool) -> None:
        self.settings = settings
        self._stock = stock
        self._source = layers if stock else fast_layers
        self._random = random.Random(settings.seed)

    def embedding(self, tokens: int) -> layers.Layer:
        start = keras.initializers.RandomUniform(seed=self._seed())
        return layers.Embedding(tokens, self.settings.embed_dim, start, name=EMBEDDING)

    def convolution(self) -> layers.Layer:
        filters = self.settings.embed_dim
        return self._source.Conv1D(
            filters, 3, padding="causal", activation="relu", **self._kernel()
        )

    def recurrent(self, *, last: bool) -> layers.Layer:
        settings = self.settings
        unrolled = settings.n_steps * settings.layers <= _MOST_UNROLLED_STEPS
        source = self._source if unrolled else layers
        # XLA cannot compile cuDNN's kernels.
        options = {} if self._stock or settings.model == "rnn" else {"use_cudnn": False}
        return getattr(source, _RECURRENT[settings.model])(
            settings.units,
            return_sequences=not last,
            recurrent_initializer=keras.initializers.Orthogonal(seed=self._seed()),
            **self._kernel(),
            **options,
        )

    def dense(self, units: int, activation: str | None = None) -> layers.Layer:
        return layers.Dense(units, activation, **self._kernel())

    def dropout(self) -> layers.Layer:
        return layers.Dropout(self.settings.dropout, seed=self._seed())

    def _kernel(self) -> dict[str, Any]:
        return {"kernel_initializer": keras.initializers.GlorotUniform(seed=self._seed())}

    def _seed(self) -> int:
        return self._random.randrange(1, 2**31)


def _sequence_scores(parts: _SeededLayers, window: Any, cells: int) -> Any:
    settings = parts.settings
    x = parts.embedding(cells + 1)(window)
    if settings.model == "cnn":
        x = parts.convolution()(x)
    for number in range(1, settings.layers + 1):
        x = parts.dropout()(parts.recurrent(last=number == settings.layers)(x))
    if settings.hidden:
        x = parts.dropout()(parts.dense(settings.hidden, "relu")(x))
    return parts.dense(cells)(x)


def _pointer_scores(parts: _SeededLayers, candidates: Any, window: Any, absences: Any) -> Any:
    """The same layers score every candidate. A last score is for the cells that are not listed."""
    settings = parts.settings
    window_features = parts.dense(settings.units)(window)
    x = parts.dense(settings.units)(candidates) + ops.expand_dims(window_features, 1)
    x = parts.dropout()(layers.ReLU()(x))
    widths = [settings.units] * (settings.layers - 1) + [settings.hidden]
    for width in filter(None, widths):
        x = parts.dropout()(parts.dense(width, "relu")(x))
    listed = layers.Flatten()(parts.dense(1)(x)) + absences
    unlisted = parts.dense(1)(layers.ReLU()(window_features))
    return layers.Concatenate()([listed, unlisted])
