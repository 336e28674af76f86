"""The table of all trials, as a DataFrame and as results.csv, which reads back as a grid."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import IO, TYPE_CHECKING

from mltasks.plan import Trainer, Value
from mltasks.record import Record
from mltasks.results.columns import ResultColumn, columns_of
from mltasks.results.trial_results import TrialResult, trial_results_of
from mltasks.sheets.grid import kinds
from mltasks.sheets.grid.cells import read_cell, spelled
from mltasks.sheets.grid.kinds import inferred
from mltasks.sheets.grid.notation import CellError, Notation

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

if TYPE_CHECKING:
    import pandas as pd


def readable_again(columns: Iterable[ResultColumn], trainer: Trainer) -> list[ResultColumn]:
    """The same columns, with quotes around each text that would be read as something else."""
    return [
        replace(column, value=_quoting(column, trainer)) if column.parameter else column
        for column in columns
    ]


def rows_of(
    columns: Sequence[ResultColumn], results: Iterable[TrialResult]
) -> Iterator[list[Value]]:
    values = [column.value for column in columns]
    return ([value(result) for value in values] for result in results)


def write_csv(
    file: IO[bytes], columns: Sequence[ResultColumn], results: Iterable[TrialResult]
) -> None:
    write_rows(file, chain([[column.name for column in columns]], rows_of(columns, results)))


def write_rows(file: IO[bytes], rows: Iterable[Sequence[Value]]) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", errors="replace", newline="")
    csv.writer(text).writerows(map(_guarded, rows))
    text.detach()


def _guarded(row: Sequence[Value]) -> list[Value]:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return [
        "'" + value if type(value) is str and value.startswith(_FORMULA_STARTS) else value
        for value in row
    ]


def _quoting(column: ResultColumn, trainer: Trainer) -> Callable[[TrialResult], Value]:
    parameter = kinds.text(column.name) if trainer.kind == "builtin" else inferred(column.name, ())

    @cache
    def cell(text: str) -> str:
        try:
            same = read_cell(text, parameter, Notation()) == (text,)
        except CellError:
            same = False
        return text if same else spelled(text)

    def value(result: TrialResult) -> Value:
        found = column.value(result)
        return cell(found) if isinstance(found, str) else found

    return value


def results_table(record: Record) -> "pd.DataFrame":
    """One row for each trial, with the columns of results.csv. Times are timestamps in UTC."""
    import pandas as pd

    results = trial_results_of(record)
    columns = columns_of(record, results).all
    frame = pd.DataFrame({column.name: list(map(column.value, results)) for column in columns})
    for name in ("started", "finished"):
        frame[name] = pd.to_datetime(frame[name], utc=True, format="ISO8601")
    return frame.astype({"ranking": "Int64", "seconds": "float64"})
