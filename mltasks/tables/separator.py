"""Which character separates a text file's columns.

csv.Sniffer goes by frequency, and so takes decimal commas and the bars between a cell's values for
separators. Here a separator has to give a header of words with rows of the same width below it.
"""

import csv
from collections.abc import Sequence

from mltasks.tables.numbers import is_number

# The likeliest first: a file with tabs or semicolons may have commas in its numbers.
_SEPARATORS = "\t;,|"
_NONE = "\x1f"


def find_separator(lines: Sequence[str]) -> str:
    """The separator of a file that starts with these lines."""
    scores = {separator: _score(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    return " " if _spaced(lines) else _NONE


def _score(lines: Sequence[str], separator: str) -> float:
    likelier = _SEPARATORS[: min(_SEPARATORS.index(separator), 2)]
    rows = [row for row in _split(lines, separator) if len(row) > 1]
    # A row that was split at its decimal commas has the true separator in most of its pieces.
    widths = [len(row) for row in rows if 2 * _holding(row, likelier) < len(row)]
    if separator == "|" and len(widths) < max(2, len(lines) / 2):
        return 0
    return max(
        (
            sum(1 if width == len(row) else 0.5 for width in widths if width <= len(row))
            for row in rows
            if 2 * sum(is_number(cell.strip()) for cell in row) < len(row)
        ),
        default=0,
    )


def _holding(row: Sequence[str], marks: str) -> int:
    return sum(any(mark in cell for mark in marks) for cell in row)


def _spaced(lines: Sequence[str]) -> bool:
    rows = [line.split() for line in lines if line.strip()]
    widths = {len(row) for row in rows}
    return len(widths) == 1 and widths != {1} and any(map(is_number, rows[-1]))


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
