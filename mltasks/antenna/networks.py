"""The networks that the `model` and `copy` columns choose among."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import keras
from keras import layers, ops

from mltasks.antenna.examples import Examples
from mltasks.antenna.pointer.inputs import ABSENT
from mltasks.antenna.scaling import is_standardized, standardized
from mltasks.antenna.seeded_layers import SeededLayers
from mltasks.antenna.settings import COPY_WIDTH, Settings

Inputs = Mapping[str, Any]

# Squared weights times this are added to the sum of all windows' losses, so that the penalty
# matters less, the more windows there are.
_PENALTY = 6
_TRUST_RATE = 3  # How much faster than other weights it is learnt, since few windows teach it.


def build_network(settings: Settings, examples: Examples, *, stock: bool = False) -> keras.Model:
    """A network that scores each of the examples' outputs, with starting weights from the seed.

    A `stock` network has the same weights and outputs, but only Keras's own layers, so that it
    loads anywhere once saved.
    """
    parts = SeededLayers(settings, stock)
    raw = {
        name: keras.Input(shape, dtype=dtype, name=name)
        for name, (shape, dtype) in examples.layout.items()
    }
    inputs = {
        name: standardized(each) if is_standardized(name, settings) else each
        for name, each in raw.items()
    }
    cells = len(examples.vocabulary)
    if settings.model == "pointer":
        scores = _pointer_scores(parts, inputs)
    elif settings.copy:
        scores = _copy_scores(parts, inputs, cells)
    else:
        scores = _plain_scores(parts, inputs, cells, outputs=cells)
    return keras.Model(list(raw.values()), scores, name=settings.model)


def with_activation(network: keras.Model, activation: str) -> keras.Model:
    """The network as it is saved: its scores pass through the output activation."""
    outputs = layers.Activation(activation)(network.outputs[0])
    inputs = network.inputs[0] if len(network.inputs) == 1 else network.inputs
    return keras.Model(inputs, outputs, name=network.name)


def _plain_scores(parts: SeededLayers, inputs: Inputs, cells: int, outputs: int) -> Any:
    """An embedding, recurrent layers, and a score for each cell."""
    settings = parts.settings
    x = _joined(parts.embedding(cells + 1)(inputs["cells"]), *_given(inputs, "features"))
    if settings.model == "cnn":
        x = parts.convolution()(x)
    for number in range(1, settings.layers + 1):
        x = parts.dropout()(parts.recurrent(every_step=number < settings.layers)(x))
    if settings.hidden:
        x = parts.dropout()(parts.dense(settings.hidden, "relu")(x))
    return parts.dense(outputs)(x)


def _pointer_scores(parts: SeededLayers, inputs: Inputs) -> Any:
    """The same layers score every candidate. A last score is for the cells that are not listed."""
    settings = parts.settings
    features = [layers.Flatten()(each) for each in _given(inputs, "features")]
    window = parts.dense(settings.units)(_joined(inputs["window"], *features))
    candidates = _joined(inputs["candidates"], *_given(inputs, "geometry"))
    x = parts.dense(settings.units)(candidates) + ops.expand_dims(window, 1)
    widths = [settings.units] * (settings.layers - 1) + [settings.hidden]
    x = parts.dropout()(layers.ReLU()(x))
    for width in filter(None, widths):
        x = parts.dropout()(parts.dense(width, "relu")(x))
    listed = layers.Flatten()(parts.dense(1)(x)) + inputs["absences"]
    unlisted = parts.dense(1)(layers.ReLU()(window))
    return layers.Concatenate()([listed, unlisted])


def _copy_scores(parts: SeededLayers, inputs: Inputs, cells: int) -> list[Any]:
    """One choice among the candidates, the vocabulary's other cells, and all the rest.

    The second output is the plain model's, which learns from that alone. As it soon knows its
    windows by heart, how much its scores count is learnt on windows that are new to it.
    """
    plain = _plain_scores(parts, inputs, cells, cells + 1)  # The last is for any other cell.
    by_cell = ops.stop_gradient(plain)
    trust = parts.factors(2)(_TRUST_RATE * inputs["is_new"])
    listed, known, unknown = _evidence_scores(parts, inputs)

    even_odds = ops.logsumexp(by_cell, axis=1, keepdims=True) - math.log(cells + 1)
    of_candidates = ops.take_along_axis(by_cell, inputs["candidate_cells"], axis=1)
    listed += trust[:, :1] * (of_candidates - even_odds)

    absences = ABSENT * parts.multi_hot(cells + 1)(inputs["candidate_cells"])[:, :cells]
    others = trust[:, 1:] * by_cell[:, :cells] + absences
    others += known - ops.logsumexp(others, axis=1, keepdims=True)
    return [layers.Concatenate()([listed, others + absences, unknown]), plain]


def _evidence_scores(parts: SeededLayers, inputs: Inputs) -> tuple[Any, Any, Any]:
    """For each candidate, for all other cells of the vocabulary together, and for the rest.

    These layers never learn which cell is which. A candidate meets the recurrent layer's last
    state, and its states at the steps where the phone was on that cell.
    """
    dense = partial(parts.dense, penalty=_PENALTY)
    states = parts.recurrent(every_step=True)(
        _joined(inputs["timing"], *_given(inputs, "features"))
    )
    window = dense(COPY_WIDTH)(_joined(states[:, -1], inputs["window"]))
    x = dense(COPY_WIDTH)(
        _joined(inputs["matches"], *_given(inputs, "counts", "habits", "geometry"))
    )
    x += ops.expand_dims(window, 1) + ops.matmul(inputs["matches"], dense(COPY_WIDTH)(states))
    x = dense(COPY_WIDTH, "relu")(layers.ReLU()(x))
    known, unknown = ops.split(dense(2)(layers.ReLU()(window)), 2, axis=1)
    return layers.Flatten()(dense(1)(x)) + inputs["absences"], known, unknown


def _given(inputs: Inputs, *names: str) -> list[Any]:
    """Those of these inputs that there are."""
    return [inputs[name] for name in names if name in inputs]


def _joined(*tensors: Any) -> Any:
    return layers.Concatenate()(list(tensors)) if len(tensors) > 1 else tensors[0]
