"""The numbers that a network gets for each row of a window. None depends on a later row."""

import numpy as np

from mltasks.antenna.data.dataset import Array, Dataset
from mltasks.antenna.pointer.history import PhoneHistory, scaled


def pace(history: PhoneHistory) -> Array:
    """The time since the row before, and whether the cell has changed."""
    return np.stack([scaled(history.gaps / 1000), history.moved], axis=-1, dtype=np.float32)


def timing(history: PhoneHistory) -> Array:
    """The pace, the time of day, and for how many rows the phone has stayed."""
    stay = scaled(np.arange(len(history.dataset)) - history.arrivals)
    columns = [pace(history), np.sin(history.angles), np.cos(history.angles), stay]
    return np.column_stack(columns).astype(np.float32)


def features(dataset: Dataset) -> Array:
    """For each feature: its last known value, how much that has just changed, and 1 for a gap.

    The first two are NaN until the user has had a value.
    """
    columns = []
    for values in dataset.features.values():
        latest, padded = dataset.latest(~np.isnan(values)), np.append(values, np.nan)
        columns += [padded[latest], values - padded[dataset.before(latest)], np.isnan(values)]
    largest = np.finfo(np.float32).max / 4
    return np.stack(columns, axis=-1).clip(-largest, largest).astype(np.float32)
