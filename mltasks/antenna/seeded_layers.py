"""Makes the layers of a network, with randomness from the trial's seed and not from the process."""

import random
from typing import Any

import keras
from keras import layers

from mltasks.antenna import fast_layers
from mltasks.antenna.settings import Settings

EMBEDDING = "embedding"

_RECURRENT = {"lstm": "LSTM", "cnn": "LSTM", "rnn": "SimpleRNN", "gru": "GRU"}
# An unrolled network trains faster, but each step adds to the time that it takes to compile.
_MOST_UNROLLED_STEPS = 12


class SeededLayers:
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

    def recurrent(self, *, every_step: bool) -> layers.Layer:
        settings = self.settings
        unrolled = settings.n_steps * settings.layers <= _MOST_UNROLLED_STEPS
        source = self._source if unrolled else layers
        # XLA cannot compile cuDNN's kernels.
        options = {} if self._stock or settings.model == "rnn" else {"use_cudnn": False}
        return getattr(source, _RECURRENT[settings.model])(
            settings.units,
            return_sequences=every_step,
            recurrent_initializer=keras.initializers.Orthogonal(seed=self._seed()),
            **self._kernel(),
            **options,
        )

    def dense(self, units: int, activation: str | None = None, penalty: float = 0) -> layers.Layer:
        regularizer = keras.regularizers.L2(penalty) if penalty else None
        return layers.Dense(units, activation, kernel_regularizer=regularizer, **self._kernel())

    def factors(self, count: int) -> layers.Layer:
        """Multiplies one number by several weights, which start at 0."""
        return layers.Dense(count, use_bias=False, kernel_initializer="zeros")

    def multi_hot(self, tokens: int) -> layers.Layer:
        return self._source.CategoryEncoding(tokens, "multi_hot")

    def dropout(self) -> layers.Layer:
        return layers.Dropout(self.settings.dropout, seed=self._seed())

    def _kernel(self) -> dict[str, Any]:
        return {"kernel_initializer": keras.initializers.GlorotUniform(seed=self._seed())}

    def _seed(self) -> int:
        return self._random.randrange(1, 2**31)
