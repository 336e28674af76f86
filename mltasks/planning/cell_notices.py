"""Notices about cells that are read as they stand, but may have been meant otherwise."""

import re
from collections.abc import Iterator, Sequence

from mltasks.plan import LABELS
from mltasks.planning.rows import GridRow
from mltasks.planning.schema import Schema
from mltasks.sheets.grid.layout import Grid, Table
from mltasks.sheets.tables.numbers import is_number
from mltasks.sheets.tables.sheet import address
from rayrig_common.messages import key_of, listing, quoted

# Usual among numbers: a keyword such as auto or None, and sizes such as 64,32,16 or [64, 32].
_DELIBERATE = re.compile(r"[a-z_]+[0-9]*|None|Auto|[0-9]+(,[0-9]+)+|[\[({].*")
_PARAMETERS = re.compile(r"(hyper)?param(eter)?s?")
_DECIMAL = r"[0-9]*\.[0-9]+|[0-9.]+e-[0-9]+"
_DECIMALS = re.compile(rf"({_DECIMAL})([,; ] *({_DECIMAL}))+")


def cell_notices(grid: Grid, grid_rows: Sequence[GridRow], schema: Schema) -> Iterator[str]:
    if grid.sheet.is_exact:
        return
    yield from _marked_rows(grid, grid_rows)
    by_row = {grid_row.row: grid_row for grid_row in grid_rows}
    for table in grid.tables:
        if of_table := [by_row[row] for row in table.rows if row in by_row]:
            yield from _transposed(grid, table, schema)
            yield from _column_notices(grid, table, of_table, schema)


def _column_notices(
    grid: Grid, table: Table, grid_rows: Sequence[GridRow], schema: Schema
) -> Iterator[str]:
    for name, column in grid_rows[0].columns.items():
        if key_of(name) in LABELS:
            continue
        filled = [grid_row for grid_row in grid_rows if name in grid_row.choices]
        if _stands_apart(table, column, schema) and _is_prose(filled, name):
            yield (
                f"{grid.sheet.place(table.header_row, column)}: {quoted(table.header[column])} "
                'stands apart, but is read as a parameter. If it is a legend, head it "Legend".'
            )
        elif strays := _stray_texts(filled, name):
            (row, text), *others = strays.items()
            also = f", as in {listing(address(at, column) for at, _ in others)}" if others else ""
            yield (
                f"{grid.sheet.place(row, column)}: {quoted(text)} is passed as text, not as a "
                f"number{also}. Several values are written a | b, and a range 1..5. To leave a row "
                'out, start it with "# ".'
            )


def _transposed(grid: Grid, table: Table, schema: Schema) -> Iterator[str]:
    """A table with the parameters' names down its first column."""
    firsts = {grid.texts[row][0] for row in table.rows}
    if _PARAMETERS.fullmatch(key_of(table.header[0])) or (
        not any(map(schema.knows, table.header)) and sum(map(schema.knows, firsts)) > 1
    ):
        yield (
            f"{grid.sheet.place(table.header_row, 0)}: this column seems to name parameters, but "
            "each row is read as a trial. If each column is one, transpose the table."
        )


def _marked_rows(grid: Grid, grid_rows: Sequence[GridRow]) -> Iterator[str]:
    marked = [grid_row.row for grid_row in grid_rows if grid.texts[grid_row.row][0].startswith("#")]
    if 0 < len(marked) < len(grid_rows):
        yield (
            f"{grid.sheet.place()}: the # in {listing(address(row, 0) for row in marked)} is read "
            "as part of the value. To leave a row out, put a space after the #."
        )


def _stands_apart(table: Table, column: int, schema: Schema) -> bool:
    """Whether an unknown name follows a gap in the header."""
    before = table.header[:column]
    return any(before) and not before[-1] and not schema.knows(table.header[column])


def _is_prose(grid_rows: Sequence[GridRow], name: str) -> bool:
    """Whether the column has a phrase, or text in a row that has nothing else."""
    return any(
        isinstance(value := grid_row.choices[name][0], str)
        and (" " in value or len(grid_row.choices) == 1)
        for grid_row in grid_rows
    )


def _stray_texts(grid_rows: Sequence[GridRow], name: str) -> dict[int, str]:
    """By row: text among numbers, or that lists numbers in a way that does not expand."""
    texts: dict[int, str] = {}
    numbers = 0
    for grid_row in grid_rows:
        choices = grid_row.choices[name]
        for value in choices if isinstance(choices, tuple) else [choices[0]]:
            if isinstance(value, str):
                texts[grid_row.row] = value
            else:
                numbers += type(value) in (int, float)
    # Where most values are words, it is the number that is odd, and harmless.
    among_numbers = numbers >= len(texts)
    return {
        row: text
        for row, text in texts.items()
        if _DECIMALS.fullmatch(text)
        or (
            (among_numbers or (numbers and any(map(str.isdigit, text))))
            and not (is_number(text) or _DELIBERATE.fullmatch(text))
        )
    }
