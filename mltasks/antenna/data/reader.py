"""Reading a trace, once however many selections of it are wanted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mltasks.antenna.data.dataset import Dataset, Integers
from mltasks.antenna.data.days import rows_on
from mltasks.antenna.data.labels import Labels
from mltasks.antenna.data.layout import find_layouts
from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.sightings import Sightings, read_sightings
from mltasks.antenna.data.stamps import Floats
from mltasks.sheets.tables import limits
from mltasks.sheets.tables.book import open_book
from rayrig_common.messages import listing


@dataclass(frozen=True)
class LoadedDataset:
    """A dataset, and how it was read."""

    dataset: Dataset
    place: str  # The file, and its sheet if it has several.
    columns: Mapping[str, str]  # The columns that gave the cell, the user and the time.
    notices: Sequence[str]


def read_dataset(path: Path, options: DatasetOptions | None = None) -> LoadedDataset:
    return DatasetReader(path).read(options or DatasetOptions())


class DatasetReader:
    """One trace file. It is parsed once for each choice of columns."""

    def __init__(self, path: Path) -> None:
        self._book = open_book(path, limits.DATASET)
        self._parsed: dict[DatasetOptions, Sightings] = {}

    def read(self, options: DatasetOptions) -> LoadedDataset:
        columns = DatasetOptions(options.cell, options.user, options.time)
        if columns not in self._parsed:
            self._parsed[columns] = self._parse(columns)
        sightings = self._parsed[columns]

        rows = rows_on(options.days, sightings)
        if options.changes_only:
            moved = np.diff(sightings.cells.codes[rows], prepend=-1) != 0
            rows = rows[moved | (np.diff(sightings.users.codes[rows], prepend=-1) != 0)]
        cells, cell_names = _renumbered(sightings.cells, rows)
        users, user_names = _renumbered(sightings.users, rows)
        times = offsets = None
        if sightings.times.real:
            times = _milliseconds(sightings.times.values[rows])
            ahead = np.broadcast_to(sightings.times.offsets, len(sightings.times.values))[rows]
            if options.keep_offsets and ahead.any():
                offsets = _milliseconds(ahead)
        dataset = Dataset(cells, users, times, cell_names, user_names, offsets)
        return LoadedDataset(dataset, sightings.place, sightings.columns, sightings.notices)

    def _parse(self, options: DatasetOptions) -> Sightings:
        layouts = find_layouts(self._book, options)
        if len(layouts) == 1:
            return read_sightings(layouts[0])
        # A workbook often has an excerpt or a summary beside the trace itself.
        longest = max(layouts, key=lambda layout: sum(1 for _ in layout.sheet.rows()))
        sightings = read_sightings(longest)
        others = listing(layout.sheet.name for layout in layouts if layout is not longest)
        notice = f"{sightings.place}: read as the longest trace of the file. Left out: {others}."
        return replace(sightings, notices=[notice, *sightings.notices])


def _milliseconds(seconds: Floats) -> Integers:
    return np.round(seconds * 1000).astype(np.int64)


def _renumbered(labels: Labels, rows: Integers) -> tuple[Integers, tuple[str, ...]]:
    """Codes in order of first appearance, so that a row's code depends on no later row."""
    used, first, inverse = np.unique(labels.codes[rows], return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[inverse], tuple(labels.names[code] for code in used[order])
