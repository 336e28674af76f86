"""The tables on a sheet: their columns, and the rows that ask for work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from mltasks.sheets.grid.cells import unguarded
from mltasks.sheets.grid.header import (
    Knows,
    Texts,
    Vocabulary,
    find_header,
    is_another_header,
    read_header,
)
from mltasks.sheets.grid.legends_and_totals import (
    commented_out,
    is_summary,
    legend_columns,
    without,
)
from mltasks.sheets.grid.result_columns import INPUT_MARK, result_columns
from mltasks.sheets.tables.numbers import is_number
from mltasks.sheets.tables.sheet import Cell, Sheet, text_of
from rayrig_common.messages import key_of

_UNIT = re.compile(r"[-:\u2013\u2014%]+|[\[(][^\d,]{0,12}[\])]|ms|s|sec|min|h|[KMG]i?B")
_TOTALS = {"total", "totals", "grandtotal"}


@dataclass(frozen=True)
class Table:
    """Rows and columns are counted from 0."""

    header_row: int
    header: Texts  # As wide as the header's row; "" where there is no name.
    rows: Sequence[int]
    remarks: Sequence[int]  # Rows among the others that are titles, footnotes, units or totals.
    legend: range  # Columns beside the table that only explain it.

    @property
    def columns(self) -> dict[int, str]:
        """The columns that have a name, but for a legend and what an earlier sweep wrote."""
        old_results = result_columns(self.header)
        return {
            column: unguarded(name).removesuffix(INPUT_MARK)
            for column, name in enumerate(self.header)
            if name and column not in old_results and column not in self.legend
        }


@dataclass(frozen=True)
class Grid:
    """A sheet with its merged cells filled in, and the tables found on it."""

    sheet: Sheet
    cells: Sequence[Sequence[Cell]]
    texts: Sequence[Texts]
    tables: Sequence[Table]


def find_tables(sheet: Sheet, vocabulary: Vocabulary) -> Grid:
    cells = _with_merges_filled(sheet)
    texts = [[text_of(cell) for cell in row] for row in cells]
    banners = {top for (top, left), (_, right) in sheet.merged if right > left}
    tables = []
    start = find_header(texts, vocabulary)
    while start is not None:
        table, start = _read_table(texts, start, banners, vocabulary.knows)
        tables.append(table)
    return Grid(sheet, cells, texts, tables)


def _read_table(
    texts: Sequence[Texts], start: int, banners: set[int], knows: Knows
) -> tuple[Table, int | None]:
    """The table whose header starts here, and where the next one starts."""
    header_row, header = read_header(texts, start, knows)
    legend = legend_columns(header, texts[header_row + 1 :], knows)
    if legend:
        texts = [without(row, legend) for row in texts]
    several_columns = sum(map(bool, without(header, legend))) > 1
    rows: list[int] = []
    remarks: list[int] = []
    next_start = None
    for index in range(header_row + 1, len(texts)):
        row = texts[index]
        if not any(row):
            continue
        after_gap = index - 1 != (rows[-1] if rows else header_row)
        if is_another_header(row, texts[header_row], knows, after_gap):
            next_start = index
            break
        below = texts[index + 1] if index + 1 < len(texts) else ()
        title = several_columns and _is_lone_text(row)
        is_remark = (
            row[0].startswith("# ")
            or (index == header_row + 1 and _has_units(row, below))
            or (title and index in banners)
            or (title and after_gap and _is_sentence(next(filter(None, row))))
            or (title and after_gap and is_another_header(below, header, knows, after_gap))
            or (after_gap and is_summary(row, (texts[above] for above in rows)))
        )
        (remarks if is_remark else rows).append(index)
    if len(rows) > 1 and key_of(next(filter(None, texts[rows[-1]]))) in _TOTALS:
        remarks.append(rows.pop())
    commented = commented_out(texts, rows)
    rows = [row for row in rows if row not in commented]
    return Table(header_row, header, rows, [*remarks, *commented], legend), next_start


def _is_lone_text(row: Texts) -> bool:
    text, *others = set(filter(None, row))
    return not others and not is_number(text)


def _is_sentence(text: str) -> bool:
    return len(text.split()) > 2 and "|" not in text and ".." not in text


def _has_units(row: Texts, below: Texts) -> bool:
    """A "min" or an "s" is a unit only above a number. A rule of dashes is never data."""
    return all(
        _UNIT.fullmatch(text) and (text.startswith(("--", ":-")) or value[:1].isdigit())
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
