"""A guess at the work in one of the built-in trainer's trials."""

import math

from mltasks.antenna.settings import COPY_WIDTH, MOST_CELLS_WITH_COPY, Settings

_GATES = {"lstm": 4, "cnn": 4, "gru": 3, "rnn": 1}
_CANDIDATES = 16
_COPY_INPUTS = 128  # About so many numbers describe a candidate.
_UPDATE_COST = 20  # Of updating one weight, in multiplications of the forward pass.
_START_UP = 2e10  # Building and compiling a model, likewise.


def cost_of(settings: Settings, cells: int, windows: int) -> float:
    """Billions of multiplications in the forward passes, with the fixed costs in the same unit."""
    if settings.model not in _GATES:
        # The pointer model scores a few candidates with dense layers, whatever the cells' number.
        per_window = _CANDIDATES * settings.layers * settings.units**2
        return (_START_UP + settings.epochs * windows * per_window) / 1e9
    if settings.copy:
        cells = min(cells, MOST_CELLS_WITH_COPY)
    gates = _GATES[settings.model]
    inputs = settings.embed_dim + settings.units * (2 * settings.layers - 1)
    recurrent = gates * settings.units * inputs
    output = (settings.hidden or settings.units) * cells
    per_window = settings.n_steps * recurrent + output
    if settings.copy:
        per_window += settings.n_steps * gates * settings.units**2
        per_window += 2 * _CANDIDATES * COPY_WIDTH * (_COPY_INPUTS + COPY_WIDTH)
    per_batch = _UPDATE_COST * (recurrent + output + settings.embed_dim * cells)
    batches = math.ceil(windows / settings.batch_size)
    return (_START_UP + settings.epochs * (windows * per_window + batches * per_batch)) / 1e9
