"""Brings a network's inputs to one scale, by figures from the training part that it saves."""

import warnings
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from mltasks.antenna.data.dataset import Array
from mltasks.antenna.examples import Examples
from mltasks.antenna.settings import Settings

_SUFFIX = "_scale"
_OF_ANY_SIZE = ("features", "geometry")  # These inputs are in the user's units, and have gaps.
_SAMPLE = 2048  # Windows.
_MOST_DEVIATIONS = 4
_LEAST_SPREAD = 0.05  # Of the other inputs, which lie near the range from 0 to 1.


def is_standardized(name: str, settings: Settings) -> bool:
    return name in _OF_ANY_SIZE or (settings.copy and name in ("counts", "habits", "window"))


def standardized(inputs: Any) -> Any:
    """One of the network's inputs, with 0 for its usual value and for NaN."""
    # Unlike `Normalization`, it reads its figures from variables, which each trial sets anew.
    scale = layers.BatchNormalization(
        center=False, scale=False, epsilon=1e-30, trainable=False, name=inputs.name + _SUFFIX
    )
    if inputs.name not in _OF_ANY_SIZE:
        return scale(inputs)
    return ops.clip(ops.nan_to_num(scale(inputs)), -_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def set_scales(network: keras.Model, training: Examples) -> None:
    windows = np.unique(np.linspace(0, len(training) - 1, _SAMPLE).astype(np.int64))
    is_listed = training.candidates[windows] >= 0
    for layer in network.layers:
        if (name := layer.name.removesuffix(_SUFFIX)) != layer.name:
            values = training.sources[name](windows)
            if name in ("counts", "habits", "geometry"):
                values = values[is_listed]
            values = values.reshape(-1, values.shape[-1]).astype(np.float64)
            centre, spread = (_robust if name in _OF_ANY_SIZE else _plain)(values)
            layer.set_weights([centre, np.minimum(spread**2, np.finfo(np.float32).max)])


def _plain(values: Array) -> tuple[Array, Array]:
    return values.mean(axis=0), 2 * (values.std(axis=0) + _LEAST_SPREAD)


def _robust(values: Array) -> tuple[Array, Array]:
    """Quartiles, so that a few wild values do not shrink all the others."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # For all NaN.
        low, middle, high = np.nanpercentile(values, [25, 50, 75], axis=0)
        distances = np.where(values == middle, np.nan, np.abs(values - middle))
        spread = np.where(high > low, high - low, np.nanmedian(distances, axis=0))
    return np.nan_to_num(middle), np.nan_to_num(spread, nan=1)
