"""A DataFrame, a list of dicts or a dict of lists, written as a grid's file."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mltasks.plan import Value
from mltasks.sheets.tables.exact import write_exact
from rayrig_common.errors import InputError

_Row = Mapping[Any, Sequence[object]]


def write_grid(path: Path, grid: object, *, takes_none: bool) -> None:
    """Only a function can be handed None. To other trainers it is an empty cell."""
    rows = _rows(grid)
    header = list(dict.fromkeys(name for row in rows for name in row))
    if not header:
        raise InputError('The grid is empty. Give at least one value, as in {"lr": [0.1]}.')
    for name in header:
        if not (isinstance(name, str) and name.strip()):
            raise InputError(f"The grid has a column named {name!r}. Give each a name, as text.")
    write_exact(
        path,
        header,
        [[_cell(name, row.get(name, ()), takes_none) for name in header] for row in rows],
    )


def _rows(grid: Any) -> list[_Row]:
    if isinstance(grid, pd.DataFrame):
        for name in grid.columns[grid.columns.duplicated()]:
            raise InputError(f"The grid has two columns named {name!r}. Rename one.")
        for level in filter(None, grid.index.names):
            raise InputError(
                f"The grid's index is named {level!r}, and trials would not get it. Give "
                "grid.reset_index(), with drop=True if it is no parameter."
            )
        # By column, since a row of whole numbers and decimals would become all decimals.
        columns = {name: list(grid[name].array) for name in grid.columns}
        return [
            {name: [] if cells[row] is None else [cells[row]] for name, cells in columns.items()}
            for row in range(len(grid))
        ]
    if isinstance(grid, Mapping):
        return [{name: _choices(name, values) for name, values in grid.items()}]
    return [{name: [value] for name, value in row.items()} for row in grid]


def _choices(name: object, values: Any) -> list[object]:
    if isinstance(values, Set):
        raise InputError(f"The grid's {name!r} is a set, which has no order. Give a list.")
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        return [values]
    if not (choices := list(values)):
        raise InputError(f"The grid's {name!r} has no values. Give at least one.")
    return choices


def _cell(name: str, given: Sequence[object], takes_none: bool) -> list[Value]:
    """None among several values stands for the default, as an empty cell does."""
    values = [_value(name, each) for each in given]
    is_empty = values == [None] and not (takes_none and given[0] is None)
    return [] if is_empty else values


def _value(name: str, value: object) -> Value:
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.bool_ | np.integer | np.floating | np.str_):
        value = value.item()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, float) and math.isnan(value):
        return None
    if (isinstance(value, float) and math.isinf(value)) or (
        isinstance(value, int) and not -(2**63) <= value < 2**64
    ):
        raise InputError(f"The grid's {name!r} has a number too large to store. Give it as text.")
    if isinstance(value, str) and value.encode(errors="replace").decode() != value:
        raise InputError(f"The grid's {name!r} has text that is not Unicode. Decode it properly.")
    if type(value) in (str, int, float, bool):
        return value  # type: ignore[return-value]
    several = " For several values, make the grid a dict of lists." * isinstance(value, list)
    raise InputError(
        f"The grid's {name!r} has a {type(value).__name__}, but a value must be text, a number, "
        f"true, false or None. Give text that your trainer turns into it.{several}"
    )
