"""The table of all trials, written so that it gives the same trials when it is read as a grid."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import IO

from mltasks.grid import kinds
from mltasks.grid.cells import read_cell, spelled
from mltasks.grid.errors import CellError
from mltasks.grid.notation import Notation
from mltasks.plan import Trainer, Value
from mltasks.planning.own.values import inferred
from mltasks.results.columns import Column
from mltasks.results.outcomes import Outcome

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def readable_again(columns: Iterable[Column], trainer: Trainer) -> list[Column]:
    """The same columns, with quotes around each text that would be read as something else."""
    return [
        replace(column, value=_quoting(column, trainer)) if column.parameter else column
        for column in columns
    ]


def rows_of(columns: Sequence[Column], outcomes: Iterable[Outcome]) -> Iterator[list[Value]]:
    values = [column.value for column in columns]
    return ([value(outcome) for value in values] for outcome in outcomes)


def write_csv(file: IO[bytes], columns: Sequence[Column], outcomes: Iterable[Outcome]) -> None:
    write_rows(file, chain([[column.name for column in columns]], rows_of(columns, outcomes)))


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


def _quoting(column: Column, trainer: Trainer) -> Callable[[Outcome], Value]:
    parameter = kinds.text(column.name) if trainer.kind == "builtin" else inferred(column.name, ())

    @cache
    def cell(text: str) -> str:
        try:
            same = read_cell(text, parameter, Notation()) == (text,)
        except CellError:
            same = False
        return text if same else spelled(text)

    def value(outcome: Outcome) -> Value:
        found = column.value(outcome)
        return cell(found) if isinstance(found, str) else found

    return value
