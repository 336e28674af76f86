"""Which rows to run: those of --rows, or else those from InitTest to LastTest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from mltasks.errors import InputError
from mltasks.grid.tables import Grid
from mltasks.tables.numbers import read_number
from mltasks.tables.text import key_of, listing, quoted

LABELS = ("name", "probe")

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
    bounds = _bounds(grid)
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


def _bounds(grid: Grid) -> dict[str, _Bound]:
    """The value stands in the label's cell, to its right or below it."""
    above = grid.texts[: grid.tables[0].header_row]
    bounds = {}
    for row, texts in enumerate(above):
        for column, text in enumerate(texts):
            if label := _BOUND.fullmatch(text):
                near = {(row, column): label[2]}
                near[row, column + 1] = "".join(texts[column + 1 :][:1])
                near[row + 1, column] = "".join(
                    above[row + 1][column:][:1] if above[row + 1 :] else ()
                )
                values = [item for item in near.items() if item[1] and not _BOUND.match(item[1])]
                values.sort(key=lambda item: read_number(item[1], ".,") is None)
                for position, value in values[:1]:
                    name = f"{label[1].title()}Test"
                    bounds[label[1].lower()] = _Bound(name, value, grid.sheet.place(*position))
    return bounds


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
