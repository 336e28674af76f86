"""The tables on a sheet: their columns, and the rows that ask for work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from mltasks.grid.header import Knows, Texts, find_header, is_another_header, read_header
from mltasks.grid.result_columns import INPUT_MARK, result_columns
from mltasks.tables.sheet import Cell, Sheet
from mltasks.tables.text import key_of, text_of

_UNIT = re.compile(r"[-:\u2013\u2014%]+|[\[(][^\d,]{0,12}[\])]|ms|s|sec|min|h|[KMG]i?B")
_TOTALS = {"total", "totals", "grandtotal"}


@dataclass(frozen=True)
class Table:
    """Rows and columns are counted from 0."""

    header_row: int
    header: Texts  # As wide as the header's row; "" where there is no name.
    old_results: set[int]
    rows: list[int] = field(default_factory=list)

    @property
    def columns(self) -> dict[int, str]:
        """The user's own columns that have a name."""
        return {
            column: name.removesuffix(INPUT_MARK)
            for column, name in enumerate(self.header)
            if name and column not in self.old_results
        }


@dataclass(frozen=True)
class Grid:
    """A sheet with its merged cells filled in, and the tables found on it."""

    sheet: Sheet
    cells: Sequence[Sequence[Cell]]
    texts: Sequence[Texts]
    tables: Sequence[Table]
    remarks: Sequence[int]  # Rows below a header that are titles, footnotes, units or totals.


def find_tables(sheet: Sheet, knows: Knows) -> Grid:
    cells = _with_merges_filled(sheet)
    texts = [[text_of(cell) for cell in row] for row in cells]
    tables: list[Table] = []
    remarks: list[int] = []
    start = find_header(texts, knows)
    while start is not None:
        header_row, header = read_header(texts, start, knows)
        tables.append(Table(header_row, header, result_columns(header)))
        start = _take_rows(tables[-1], texts, knows, remarks)
    return Grid(sheet, cells, texts, tables, remarks)


def _take_rows(
    table: Table, texts: Sequence[Texts], knows: Knows, remarks: list[int]
) -> int | None:
    """Add the table's rows to it, and return where the next table starts."""
    after_gap = False
    for index in range(table.header_row + 1, len(texts)):
        row = texts[index]
        if not any(row):
            after_gap = True
        elif is_another_header(row, texts[table.header_row], knows, after_gap):
            return index
        elif _is_remark(table, texts, index, knows, after_gap):
            remarks.append(index)
            after_gap = True
        else:
            table.rows.append(index)
            after_gap = False
    if len(table.rows) > 1 and key_of(next(filter(None, texts[table.rows[-1]]))) in _TOTALS:
        remarks.append(table.rows.pop())
    return None


def _is_remark(
    table: Table, texts: Sequence[Texts], index: int, knows: Knows, after_gap: bool
) -> bool:
    row = texts[index]
    filled = [text for text in row if text]
    if index == table.header_row + 1 and all(map(_UNIT.fullmatch, filled)):
        return _has_units(row, texts[index + 1] if index + 1 < len(texts) else ())
    if row[0].startswith("# "):
        return True
    if len(set(filled)) > 1 or len(table.columns) == 1:
        return False
    sentence = len(filled[0].split()) > 2 and "|" not in filled[0] and ".." not in filled[0]
    following = texts[index + 1] if index + 1 < len(texts) else ()
    return (sentence and (after_gap or len(filled) > 1)) or (
        after_gap and is_another_header(following, table.header, knows, after_gap)
    )


def _has_units(row: Texts, below: Texts) -> bool:
    """A lone "min" or "s" is a unit only above a number. A rule of dashes is never data."""
    return all(
        text.startswith(("--", ":-")) or value[:1].isdigit()
        for text, value in zip_longest(row, below, fillvalue="")
        if text
    )


def _with_merges_filled(sheet: Sheet) -> list[list[Cell]]:
    rows = [list(row) for row in sheet.rows()]
    width = max(map(len, rows), default=0)
    for (top, left), (bottom, right) in sheet.merged:
        if top < len(rows) and left < len(rows[top]):
            end = min(right + 1, width)
            for row in rows[top : bottom + 1]:
                row.extend([""] * (end - len(row)))
                row[left:end] = [rows[top][left]] * (end - left)
    return rows
