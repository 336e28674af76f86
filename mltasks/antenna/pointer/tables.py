"""Tables with a record for each window. They are made in chunks, and need not fit in memory."""

import numpy as np

from mltasks.antenna.data.dataset import Array

_WINDOWS_AT_ONCE = 4096


def in_chunks(length: int) -> list[slice]:
    """There is always one, since even an empty table has columns."""
    starts = range(0, max(1, length), _WINDOWS_AT_ONCE)
    return [slice(start, start + _WINDOWS_AT_ONCE) for start in starts]


def table_of(**columns: Array) -> Array:
    layout = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    table = np.empty(len(next(iter(columns.values()))), layout)
    for name, column in columns.items():
        table[name] = column
    return table
