"""Which rows to run: those of --rows, or else those from InitTest to LastTest."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from mltasks.plan import LABELS
from mltasks.sheets.grid.layout import Grid
from mltasks.sheets.grid.stacked import Texts
from mltasks.sheets.tables.numbers import is_number, read_number
from mltasks.sheets.tables.sheet import Position
from rayrig_common.errors import InputError
from rayrig_common.messages import key_of, listing, quoted

_ROWS = re.compile(r"([0-9]+)(?:(-)([0-9]*))?")
_BOUND = re.compile(r"(?i)(init|last)[ _-]?test\s*[:=]?\s*(.*)")


@dataclass(frozen=True)
class _Bound:
    name: str
    value: str
    place: str


def select_rows(grid: Grid, option: str | None) -> tuple[set[int], list[str]]:
    """The rows to run, from 0, and a notice if the sheet itself leaves some out."""
    labels = _labels(grid)
    if option is not None:
        return _listed(option, list(labels), grid.sheet.place()), []
    bounds = _bounds(grid, labels)
    chosen = set(labels)
    for name, bound in bounds.items():
        chosen &= _within(bound, labels, first=name == "init")
    if len(chosen) == len(labels):
        return chosen, []
    asked = " and ".join(f"{bound.name} {bound.value}" for bound in bounds.values())
    if not chosen:
        raise InputError(
            f"{next(iter(bounds.values())).place}: with {asked}, no row is left. "
            f"The rows are labelled {listing(filter(None, labels.values()))}."
        )
    return chosen, [f"{grid.sheet.place()}: with {asked}, {len(chosen)} of {len(labels)} rows run."]


def _labels(grid: Grid) -> dict[int, str]:
    """Each row's label, or its place among the rows if its table has no such column."""
    labels: dict[int, str] = {}
    for table in grid.tables:
        found = [column for column, name in table.columns.items() if key_of(name) in LABELS]
        for row in table.rows:
            label = grid.texts[row][found[0] :][:1] if found else [str(len(labels) + 1)]
            labels[row] = "".join(label)
    return labels


def _listed(option: str, rows: list[int], place: str) -> set[int]:
    chosen: set[int] = set()
    for part in option.replace(" ", "").split(","):
        match = _ROWS.fullmatch(part)
        if match is None:
            raise InputError(f"--rows {quoted(option)} is not understood. Write it as 5-9,12,20-.")
        first = int(match[1])
        last = int(match[3] or rows[-1] + 1) if match[2] else first
        found = {row for row in rows if first <= row + 1 <= last}
        if not found:
            raise InputError(
                f"{place}: --rows {part} names no row of the grid, which has rows {rows[0] + 1} to "
                f"{rows[-1] + 1}. Use the numbers that the spreadsheet program shows."
            )
        chosen |= found
    return chosen


def _bounds(grid: Grid, labels: Mapping[int, str]) -> dict[str, _Bound]:
    above = grid.texts[: grid.tables[0].header_row]
    known = {label.casefold() for label in labels.values()}
    bounds = {}
    for row, texts in enumerate(above):
        for column, text in enumerate(texts):
            if label := _BOUND.fullmatch(text):
                near = [(at, value) for at, value in _near(above, row, column, label[2]) if value]
                fitting = [it for it in near if is_number(it[1]) or it[1].casefold() in known]
                # Other text below the label is the legend, but beside it a mistake.
                for at, value in (fitting or [it for it in near if it[0][0] == row])[:1]:
                    name = f"{label[1].title()}Test"
                    bounds[label[1].lower()] = _Bound(name, value, grid.sheet.place(*at))
    return bounds


def _near(
    rows: Sequence[Texts], row: int, column: int, rest: str
) -> Iterator[tuple[Position, str]]:
    """Where a label's value may stand: in its own cell, to its right, or below it."""
    yield (row, column), rest
    for right, text in islice(enumerate(rows[row]), column + 1, column + 3):
        if _BOUND.match(text):
            break
        yield (row, right), text
    if row + 1 < len(rows) and column < len(rows[row + 1]):
        yield (row + 1, column), rows[row + 1][column]


def _within(bound: _Bound, labels: Mapping[int, str], first: bool) -> set[int]:
    limit = read_number(bound.value, ".,")
    numbers = {row: read_number(label, ".,") for row, label in labels.items()}
    if limit is not None and any(number is not None for number in numbers.values()):
        inside, current = set(), None
        for row, number in numbers.items():
            current = current if number is None else number  # An unnumbered row goes with the last.
            if current is not None and (current >= limit if first else current <= limit):
                inside.add(row)
        return inside
    named = [row for row, label in labels.items() if label.casefold() == bound.value.casefold()]
    if not named:
        raise InputError(
            f"{bound.place}: {bound.name} is {quoted(bound.value)}, but no row has that label. "
            f"The rows are labelled {listing(filter(None, labels.values()))}."
        )
    return {row for row in labels if (row >= named[0] if first else row <= named[-1])}
