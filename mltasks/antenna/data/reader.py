"""Read a dataset's file once, and select its rows by `days` and `changes_only`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.data.coordinates import coordinate_pairs
from mltasks.antenna.data.dataset import Dataset, Integers
from mltasks.antenna.data.labels import Labels
from mltasks.antenna.data.layout import find_layouts, with_named_columns
from mltasks.antenna.data.named_columns import split_notices
from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.rows import ParsedRows, parse_rows
from mltasks.antenna.data.timestamps import DAY, Floats
from mltasks.sheets.tables import limits
from mltasks.sheets.tables.book import open_book
from rayrig_common.errors import InputError
from rayrig_common.messages import key_of, listing

_WORKDAY = dict.fromkeys(("1", "true", "yes", "y"), 1) | dict.fromkeys(("0", "false", "no", "n"), 0)
_MONTH = {f"{month:0{width}}": month for month in range(1, 13) for width in (1, 2)}
_SUMMER = (7, 8)
_UNKNOWN = -1


@dataclass(frozen=True)
class LoadedDataset:
    """A dataset, and how it was read."""

    dataset: Dataset
    place: str  # The file, and its sheet if it has several.
    columns: Mapping[str, str]  # The columns that gave the cell, the user, the time and so on.
    notices: Sequence[str]


def read_dataset(path: Path, options: DatasetOptions | None = None) -> LoadedDataset:
    return DatasetReader(path).read(options or DatasetOptions())


class DatasetReader:
    """One dataset file. It is parsed once for each choice of columns."""

    def __init__(self, path: Path) -> None:
        self._open = cache(partial(open_book, path, limits.DATASET))
        self._by_columns: dict[DatasetOptions, ParsedRows] = {}

    def read(self, options: DatasetOptions) -> LoadedDataset:
        columns = options.columns
        if columns not in self._by_columns:
            self._by_columns[columns] = self._parse(columns)
        parsed = self._by_columns[columns]

        rows = _rows_on(options.days, parsed)
        if options.changes_only:
            moved = np.diff(parsed.cells.codes[rows], prepend=-1) != 0
            rows = rows[moved | (np.diff(parsed.users.codes[rows], prepend=-1) != 0)]
        cells, cell_names = _renumbered(parsed.cells, rows)
        users, user_names = _renumbered(parsed.users, rows)
        times = offsets = None
        kept = parsed.times if options.keep_other_times else parsed.usual_times
        if kept.real:
            times = _milliseconds(np.nan_to_num(kept.values[rows]))
            ahead = np.broadcast_to(kept.offsets, len(kept.values))[rows]
            if options.keep_offsets and ahead.any():
                offsets = _milliseconds(ahead)
        features = {name: values[rows] for name, values in parsed.features.items()}
        marks = None if parsed.marks is None else parsed.marks[rows]
        dataset = Dataset(cells, users, times, cell_names, user_names, offsets, features, marks)
        all_marks = None if parsed.marks is None else parsed.marks[parsed.order]
        notices = [*parsed.notices, *split_notices(parsed.place, dataset, all_marks)]
        notices += [
            f"{parsed.place}: the features {pair.north} and {pair.east} are taken as coordinates."
            for pair in coordinate_pairs(list(features))
        ]
        return LoadedDataset(dataset, parsed.place, parsed.columns, notices)

    def _parse(self, options: DatasetOptions) -> ParsedRows:
        layouts = find_layouts(self._open(options.separator), options)
        if len(layouts) == 1:
            return parse_rows(with_named_columns(layouts[0], options))
        # A workbook often has an excerpt or a summary beside the dataset itself.
        longest = max(layouts, key=lambda layout: sum(1 for _ in layout.sheet.rows()))
        parsed = parse_rows(with_named_columns(longest, options))
        others = listing(layout.sheet.name for layout in layouts if layout is not longest)
        notice = f"{parsed.place}: read as the longest dataset of the file. Left out: {others}."
        return replace(parsed, notices=[notice, *parsed.notices])


def _milliseconds(seconds: Floats) -> Integers:
    return np.round(seconds * 1000).astype(np.int64)


def _renumbered(labels: Labels, rows: Integers) -> tuple[Integers, tuple[str, ...]]:
    """Codes in order of first appearance, so that a row's code depends on no later row."""
    used, first, inverse = np.unique(labels.codes[rows], return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[inverse], tuple(labels.names[code] for code in used[order])


def _rows_on(days: str, parsed: ParsedRows) -> Integers:
    """The usable rows on these days.

    The dataset's own `workday` and `month` columns come before its times, since they know the
    holidays and the time zone. A time's day is that of its own offset.
    """
    rows = parsed.order
    if days == "all":
        return rows
    workday = _column(parsed.workdays, _WORKDAY, rows)
    if _UNKNOWN in workday:
        weekday = np.is_busday(_dates(days, parsed, rows))
        workday = np.where(workday == _UNKNOWN, weekday, workday)
    rows = np.extract(workday == 1, rows)
    if days == "term":
        month = _column(parsed.months, _MONTH, rows)
        if _UNKNOWN in month:
            month = _dates(days, parsed, rows).astype("datetime64[M]").astype(np.int64) % 12 + 1
        rows = rows[~np.isin(month, _SUMMER)]
    if not len(rows):
        raise InputError(f'{parsed.place}: days "{days}" leaves none of its rows. Use "all".')
    return rows


def _column(labels: Labels | None, meanings: Mapping[str, int], rows: Integers) -> Integers:
    if labels is None:
        return np.full(len(rows), _UNKNOWN)
    # The last entry serves the code of a missing value.
    values = [*(meanings.get(key_of(name), _UNKNOWN) for name in labels.names), _UNKNOWN]
    return np.asarray(np.take(values, labels.codes[rows]), np.int64)


def _dates(days: str, parsed: ParsedRows, rows: Integers) -> NDArray[np.datetime64]:
    if not parsed.times.real:
        raise InputError(
            f'{parsed.place}: days "{days}" needs dates, and none were found. '
            'Name the time column, or use "all".'
        )
    return (parsed.times.local[rows] // DAY).astype(np.int64).astype("datetime64[D]")
