"""Find the tables on a sheet, and leave out their legends, totals and remarks."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from statistics import mean, median

from mltasks.sheets.grid.cells import unguarded
from mltasks.sheets.grid.header import (
    ExpectedHeader,
    IsKnown,
    Texts,
    find_header,
    is_another_header,
    read_header,
)
from mltasks.sheets.grid.result_columns import INPUT_MARK, result_columns
from mltasks.sheets.tables.numbers import is_number, read_number
from mltasks.sheets.tables.sheet import Cell, Sheet, text_of
from rayrig_common.messages import key_of

_UNIT = re.compile(r"[-:\u2013\u2014%]+|[\[(][^\d,]{0,12}[\])]|ms|s|sec|min|h|[KMG]i?B")
_TOTALS = {"total", "totals", "grandtotal"}
_LEGEND = re.compile(r"legend[aes]?|leyenda|glossary|abbreviations")
_STATISTICS = {"average": mean, "avg": mean, "mean": mean, "median": median}
_SUMS = ("sum", "total")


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
        """The columns that have a name, except a legend and what an earlier sweep wrote."""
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


def find_tables(sheet: Sheet, expected: ExpectedHeader) -> Grid:
    cells = _with_merges_filled(sheet)
    texts = [[text_of(cell) for cell in row] for row in cells]
    if sheet.is_exact:
        header = list(map(str, cells[0]))
        return Grid(sheet, cells, texts, [Table(0, header, range(1, len(cells)), (), range(0))])
    banners = {top for (top, left), (_, right) in sheet.merged if right > left}
    tables = []
    start = find_header(texts, expected)
    while start is not None:
        table, start = _read_table(texts, start, banners, expected.knows)
        tables.append(table)
    return Grid(sheet, cells, texts, tables)


def _read_table(
    texts: Sequence[Texts], start: int, banners: set[int], knows: IsKnown
) -> tuple[Table, int | None]:
    """The table whose header starts here, and where the next one starts."""
    header_row, header = read_header(texts, start, knows)
    legend = _legend_columns(header, texts[header_row + 1 :], knows)
    if legend:
        texts = [_without(row, legend) for row in texts]
    several_columns = sum(map(bool, _without(header, legend))) > 1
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
            or (after_gap and _is_summary(row, (texts[above] for above in rows)))
        )
        (remarks if is_remark else rows).append(index)
    if len(rows) > 1 and key_of(next(filter(None, texts[rows[-1]]))) in _TOTALS:
        remarks.append(rows.pop())
    commented = _commented_out(texts, rows)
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


def _legend_columns(header: Texts, below: Sequence[Texts], knows: IsKnown) -> range:
    """The columns of phrases that are headed as a legend and stand apart from the table."""
    results = result_columns(header)
    for start, name in enumerate(header):
        if not _LEGEND.fullmatch(key_of(name)) or knows(name):
            continue
        later = (column for column in range(start, len(header)) if header[column] not in ("", name))
        end = next(later, None)
        apart_left = start == 0 or not header[start - 1]
        apart_right = end is None or end in results or not header[end - 1]
        alone = not any(header[:start]) and (end is None or end in results)
        phrases = any(" " in " ".join(row[start:end]).strip() for row in below)
        if apart_left and apart_right and phrases and not alone:
            return range(start, end or max(map(len, [header, *below])))
    return range(0)


def _without(row: Texts, columns: range) -> Texts:
    if not columns:
        return row
    return ["" if column in columns else text for column, text in enumerate(row)]


def _is_summary(row: Texts, above: Iterable[Texts]) -> bool:
    """Whether the row names a statistic and gives it. "mean" alone may be a value."""
    label = key_of(next(filter(None, row)))
    if label not in (*_STATISTICS, *_SUMS):
        return False
    rows = list(above)
    matches = []
    for column, text in enumerate(row):
        if (value := read_number(text, ".,")) is None:
            continue
        found = (read_number(other[column], ".,") for other in rows if column < len(other))
        numbers = [number for number in found if number is not None]
        if len(set(numbers)) > 1:
            exact = _STATISTICS[label](numbers) if label in _STATISTICS else sum(numbers)
            matches.append(_rounds_to(Decimal(exact), value))
    return bool(matches) and all(matches)


def _commented_out(texts: Sequence[Texts], rows: Sequence[int]) -> set[int]:
    """The rows that start like #0.2 where all others start with a number. #1 alone is a label."""
    marked = {row for row in rows if texts[row][0][:1] == "#" and is_number(texts[row][0][1:])}
    others = [texts[row][0] for row in rows if marked and row not in marked and texts[row][0]]
    return marked if others and all(map(is_number, others)) else set()


def _rounds_to(exact: Decimal, shown: Decimal) -> bool:
    """An export has only the decimals that were shown. A whole number must be exact."""
    decimals = -int(shown.as_tuple().exponent)
    return math.isclose(exact, shown, abs_tol=0.5 * 10.0**-decimals if decimals > 0 else 0)
