"""Which character separates a text file's columns.

csv.Sniffer goes by frequency, and so takes decimal commas and the bars between a cell's values for
separators. Here a separator has to give a header of words with rows of the same width below it.
"""

import csv
from collections.abc import Sequence

from mltasks.sheets.tables.numbers import is_number

# The likeliest first: a file with tabs or semicolons may have commas in its numbers.
_SEPARATORS = "\t;,|"
_NONE = "\x1f"

Row = Sequence[str]


def find_separator(lines: Sequence[str]) -> str:
    """The separator of a file that starts with these lines."""
    gap = len(lines) > 1 and not lines[1].strip()
    lines = [line for line in lines if line.strip()]
    scores = {}
    for separator in _SEPARATORS:
        rows = _split(lines, separator)
        if rows and all(len(row) == len(rows[0]) > 1 for row in rows):
            return separator
        several_columns = rows and (len(rows[0]) > 1 or _is_table_under_title(rows, separator, gap))
        scores[separator] = _score(rows, separator) if several_columns else 0
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    return " " if _spaced(lines) else _NONE


def _score(rows: Sequence[Row], separator: str) -> float:
    """How many rows fit the best header, where titles or short rows spoil the pattern."""
    likelier = _SEPARATORS[: min(_SEPARATORS.index(separator), 2)]
    # Split at its decimal commas, a row has the true separator in most of its pieces.
    split = [row for row in rows if len(row) > 1 and 2 * _holding(row, likelier) <= len(row)]
    scores = [
        sum(len(row) / len(header) for row in split[index:] if len(row) <= len(header))
        for index, header in enumerate(split)
        if _is_header(header) and (header is rows[0] or split[index + 1 :])
    ]
    return max(scores, default=0)


def _is_table_under_title(rows: Sequence[Row], separator: str, gap: bool) -> bool:
    """As opposed to a single column with the separator in some of its values."""
    if separator == "|":
        return gap and len({len(row) for row in rows[1:]}) == 1
    digits = any(cell[:1].isdigit() for row in rows if len(row) > 1 for cell in row)
    return gap or digits or (" " in rows[0][0] and len(rows[-1]) > 1)


def _is_header(row: Row) -> bool:
    return len(row) > 1 and 2 * sum(is_number(cell.strip()) for cell in row) < len(row)


def _holding(row: Row, marks: str) -> int:
    return sum(any(mark in cell for mark in marks) for cell in row)


def _spaced(lines: Sequence[str]) -> bool:
    rows = [line.split() for line in lines]
    widths = {len(row) for row in rows}
    return len(widths) == 1 and widths != {1} and any(map(is_number, rows[-1]))


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
