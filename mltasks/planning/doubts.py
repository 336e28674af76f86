"""Notices about cells that are read as they stand, but may have been meant otherwise."""

import re
from collections.abc import Iterator, Sequence

from mltasks.planning.requests import Request
from mltasks.planning.scheme import Scheme
from mltasks.sheets.grid.selection import LABELS
from mltasks.sheets.grid.tables import Grid, Table
from mltasks.sheets.tables.numbers import is_number
from mltasks.sheets.tables.sheet import address
from rayrig_common.messages import key_of, listing, quoted

# Usual among numbers: a keyword such as auto or None, and sizes such as 64,32,16 or [64, 32].
_DELIBERATE = re.compile(r"[a-z_]+[0-9]*|None|Auto|[0-9]+(,[0-9]+)+|[\[({].*")
_PARAMETERS = re.compile(r"(hyper)?param(eter)?s?")
_DECIMAL = r"[0-9]*\.[0-9]+|[0-9.]+e-[0-9]+"
_DECIMALS = re.compile(rf"({_DECIMAL})([,; ] *({_DECIMAL}))+")


def doubts(grid: Grid, requests: Sequence[Request], scheme: Scheme) -> Iterator[str]:
    yield from _marked_rows(grid, requests)
    by_row = {request.row: request for request in requests}
    for table in grid.tables:
        if of_table := [by_row[row] for row in table.rows if row in by_row]:
            yield from _turned(grid, table, scheme)
            yield from _doubtful_columns(grid, table, of_table, scheme)


def _doubtful_columns(
    grid: Grid, table: Table, requests: Sequence[Request], scheme: Scheme
) -> Iterator[str]:
    for name, column in requests[0].columns.items():
        if key_of(name) in LABELS:
            continue
        filled = [request for request in requests if name in request.choices]
        if _stands_apart(table, column, scheme) and _is_prose(filled, name):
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


def _turned(grid: Grid, table: Table, scheme: Scheme) -> Iterator[str]:
    """A table with the parameters' names down its first column."""
    firsts = {grid.texts[row][0] for row in table.rows}
    if _PARAMETERS.fullmatch(key_of(table.header[0])) or (
        not any(map(scheme.knows, table.header)) and sum(map(scheme.knows, firsts)) > 1
    ):
        yield (
            f"{grid.sheet.place(table.header_row, 0)}: this column seems to name parameters, but "
            "each row is read as a trial. If each column is one, transpose the table."
        )


def _marked_rows(grid: Grid, requests: Sequence[Request]) -> Iterator[str]:
    marked = [request.row for request in requests if grid.texts[request.row][0].startswith("#")]
    if 0 < len(marked) < len(requests):
        yield (
            f"{grid.sheet.place()}: the # in {listing(address(row, 0) for row in marked)} is read "
            "as part of the value. To leave a row out, put a space after the #."
        )


def _stands_apart(table: Table, column: int, scheme: Scheme) -> bool:
    """Whether an unknown name follows a gap in the header."""
    before = table.header[:column]
    return any(before) and not before[-1] and not scheme.knows(table.header[column])


def _is_prose(requests: Sequence[Request], name: str) -> bool:
    """Whether the column has a phrase, or text in a row that has nothing else."""
    return any(
        isinstance(value := request.choices[name][0], str)
        and (" " in value or len(request.choices) == 1)
        for request in requests
    )


def _stray_texts(requests: Sequence[Request], name: str) -> dict[int, str]:
    """By row: text among numbers, or that lists numbers in a way that does not expand."""
    texts: dict[int, str] = {}
    numbers = 0
    for request in requests:
        choices = request.choices[name]
        for value in choices if isinstance(choices, tuple) else [choices[0]]:
            if isinstance(value, str):
                texts[request.row] = value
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
