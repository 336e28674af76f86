"""Find the tables on a sheet, and leave out their legends, totals and remarks."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from statistics import mean, median

from mltasks.sheets.grid.cells import unguarded
from mltasks.sheets.grid.header import ExpectedHeader, find_headers, is_another_header, read_header
from mltasks.sheets.grid.result_columns import INPUT_MARK, result_columns
from mltasks.sheets.grid.stacked import IsKnown, RowKind, Texts, has_numbers, kind_of_row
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

    header_rows: range
    header: Texts  # As wide as the header's row; "" where there is no name.
    rows: Sequence[int]  # Without titles, footnotes, units and totals.
    unclear: Sequence[int] = ()  # Those of them that may be the header of another table.
    legend: range = range(0)  # Columns beside the table that only explain it.
    legend_rows: Sequence[int] = ()

    @property
    def header_row(self) -> int:
        return self.header_rows[-1]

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
        return Grid(sheet, cells, texts, [Table(range(1), header, range(1, len(cells)))])
    banners = {top for (top, left), (_, right) in sheet.merged if right > left}
    tables: list[Table] = []
    headers = find_headers(texts, expected)
    start, free = next(iter(headers), None), 0
    while start is not None:
        header_rows, header = read_header(texts, start, expected.knows, free)
        reader = _TableReader(texts, header_rows, header, expected.knows)
        table, start = reader.read(headers[-1], banners)
        tables.append(table)
        free = max(table.rows, default=table.header_row) + 1
    return Grid(sheet, cells, texts, tables)


class _TableReader:
    """Goes down the rows below one header."""

    def __init__(
        self, texts: Sequence[Texts], header_rows: range, header: Texts, knows: IsKnown
    ) -> None:
        self._header_rows, self._header, self._knows = header_rows, header, knows
        self._legend = _legend_columns(header, texts[header_rows.stop :], knows)
        self._with_legend = texts
        self._texts = [_without(row, self._legend) for row in texts] if self._legend else texts
        self._several_columns = sum(map(bool, _without(header, self._legend))) > 1
        self._rows: list[int] = []

    def read(self, known_header: int, banners: set[int]) -> tuple[Table, int | None]:
        """The table, and where the next one starts."""
        texts, rows, top = self._texts, self._rows, self._header_rows.stop
        unclear, next_start = [], None
        for index in range(top, len(texts)):
            if not any(texts[index]):
                continue
            after_gap = index != (rows[-1] + 1 if rows else top)
            kind = "header" if index == known_header else self._kind(index, after_gap)
            if kind == "header":
                next_start = index
                break
            if not self._is_remark(index, after_gap, known_header, index in banners):
                rows.append(index)
                unclear += [index] * (kind == "unclear")
        if len(rows) > 1 and key_of(next(filter(None, texts[rows[-1]]))) in _TOTALS:
            rows.pop()
        commented = _commented_out(texts, rows)
        rows = [row for row in rows if row not in commented]
        span = range(top, next_start or len(texts)) if self._legend else ()
        explaining = [row for row in span if list(texts[row]) != list(self._with_legend[row])]
        table = Table(self._header_rows, self._header, rows, unclear, self._legend, explaining)
        return table, next_start

    def _kind(self, index: int, after_gap: bool) -> RowKind:
        header = self._texts[self._header_rows[-1]]
        if is_another_header(self._texts[index], header, self._knows, after_gap):
            return "header"
        return kind_of_row(self._texts, index, header, self._rows, after_gap=after_gap)

    def _is_remark(self, index: int, after_gap: bool, known_header: int, is_banner: bool) -> bool:
        texts, row = self._texts, self._texts[index]
        below = texts[index + 1] if index + 1 < len(texts) else ()
        title = self._several_columns and _is_lone_text(row)
        if (
            row[0].startswith("# ")
            or (index == self._header_rows.stop and _has_units(row, below))
            or (title and (is_banner or (after_gap and _is_sentence(next(filter(None, row))))))
            or (after_gap and _is_summary(row, (texts[above] for above in self._rows)))
        ):
            return True
        # What is left is the next table's title, or the upper row of its header.
        following = index + 1 + (title and after_gap and not any(below))
        if not (title or after_gap) or has_numbers(row) or following >= len(texts):
            return False
        is_narrower = title or len(set(row) - {""}) < sum(map(bool, texts[following]))
        return is_narrower and (
            following == known_header or self._kind(following, after_gap) == "header"
        )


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
