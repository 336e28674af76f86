"""The inputs that describe a part's windows and their candidates, from tables that are cached."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from mltasks.antenna import row_inputs
from mltasks.antenna.cache import NodeCache
from mltasks.antenna.data.coordinates import coordinate_pairs
from mltasks.antenna.data.dataset import Array, Dataset, Integers
from mltasks.antenna.examples import Source, in_windows
from mltasks.antenna.pointer.candidates import candidate_table
from mltasks.antenna.pointer.geometry import geometry_table
from mltasks.antenna.pointer.habits import habit_table
from mltasks.antenna.pointer.history import PhoneHistory
from mltasks.antenna.split import Part

ABSENT = -1e4  # Added to the score of an output that names no cell.


class CandidateInputs:
    """No table depends on the window's length, or on any other setting of a model."""

    def __init__(self, dataset: Dataset, part: Part, n_steps: int, cache: NodeCache | None) -> None:
        self._dataset, self._part, self._cache = dataset, part, cache
        self._history = PhoneHistory(dataset, part.visible)
        self._in_windows = partial(in_windows, dataset, part, n_steps)
        self._pace = self._in_windows(row_inputs.pace(self._history))
        self._places = np.searchsorted(part.possible, part.targets)  # Of the windows, in a table.
        self._without_features = replace(dataset, features={}).digest()
        self._main = self._table(candidate_table, self._without_features)
        self.candidates: Array = self._main["candidates"][self._places]

    def of_pointer(self) -> dict[str, Source]:
        def of_candidates(windows: Integers) -> Array:
            counts = self._main["counts"][self._places[windows]]
            return np.concatenate([self._matches(windows), counts], axis=-1)

        return {"candidates": of_candidates, **self._common()}

    def of_copy(self) -> dict[str, Source]:
        habits = self._table(habit_table, self._without_features, self._main["candidates"])
        return {
            "matches": lambda windows: self._matches(windows).astype(np.float32),
            "counts": self._source(self._main["counts"]),
            "habits": self._source(habits),
            "timing": self._in_windows(row_inputs.timing(self._history)),
            **self._common(),
        }

    def _common(self) -> dict[str, Source]:
        sources: dict[str, Source] = {
            "window": self._window,
            "absences": lambda windows: np.float32(ABSENT) * (self.candidates[windows] < 0),
        }
        if coordinate_pairs(list(self._dataset.features)):
            table = self._table(geometry_table, self._dataset.digest(), self._main["candidates"])
            sources["geometry"] = self._source(table)
        return sources

    def _matches(self, windows: Integers) -> Array:
        """For each candidate, the steps of the window at which the phone was on it."""
        cells = self._in_windows(self._dataset.cells)(windows)
        matches: Array = self.candidates[windows][..., None] == cells[..., None, :]
        return matches

    def _window(self, windows: Integers) -> Array:
        newest_first = self._pace(windows)[..., ::-1, :]
        pace = newest_first.reshape(*windows.shape, 2 * newest_first.shape[-2])
        return np.concatenate([pace, self._main["window"][self._places[windows]]], axis=-1)

    def _source(self, table: Array) -> Source:
        return lambda windows: table[self._places[windows]]

    def _table(self, make: Callable[..., Iterable[Array]], digest: str, *others: Array) -> Array:
        """With a record for each of the part's possible targets. `digest` is of what it reads."""
        part = self._part
        pieces = partial(make, self._history, part.possible - 1, *others)
        if self._cache is None:
            return np.concatenate(list(pieces()))
        rows = hashlib.sha256(part.possible.tobytes() + part.visible.tobytes()).hexdigest()
        return self._cache.array((make.__name__, digest, rows), len(part.possible), pieces)
