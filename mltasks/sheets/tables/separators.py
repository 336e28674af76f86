"""The character between the values of a text file: found from its first lines, or given."""

import csv
import re
from collections.abc import Sequence

from mltasks.sheets.tables.numbers import is_number
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted

# The likeliest first: a file with tabs or semicolons may have commas in its numbers.
_SEPARATORS = "\t;,|"
_MARK = re.compile(r"""[^\w\s.:+/'"()\[\]{}-]""")  # One that values seldom have in them.
_CLOCK = re.compile(r"[0-9]:[0-9]")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^][]*\]")
_NO_SEPARATOR = "\x1f"
_IN_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}

_Fields = Sequence[str]


def given_separator(text: str) -> str:
    separator = _IN_WORDS.get(text.casefold(), text)
    if len(separator) != 1 or separator in '"\r\n\0\x04':
        raise InputError(
            f'{quoted(text)} cannot be the separator. Give one character, or "tab" or "space".'
        )
    return separator


def find_separator(lines: Sequence[str]) -> str:
    """The separator of a file that starts with these lines.

    csv.Sniffer goes by frequency, and so takes decimal commas and the bars between a cell's values
    for separators. Here one has to give a header of words with rows of the same width below it.
    """
    gap = len(lines) > 1 and not lines[1].strip()
    lines = [line for line in lines if line.strip()]
    if not lines:
        return _NO_SEPARATOR
    return _of_even_rows(lines) or _of_uneven_rows(lines, gap) or _also_in_values(lines)


def _of_even_rows(lines: Sequence[str]) -> str | None:
    if usual := [mark for mark in _SEPARATORS if mark in lines[0]]:
        return next((mark for mark in usual if _splits_evenly(lines, mark)), None)
    marks = (mark for mark in dict.fromkeys(lines[0]) if _MARK.fullmatch(mark))
    return next((mark for mark in marks if _splits_names(lines, mark)), None)


def _of_uneven_rows(lines: Sequence[str], gap: bool) -> str | None:
    scores = {}
    for separator in _SEPARATORS:
        rows = _split(lines, separator)
        several_columns = rows and (len(rows[0]) > 1 or _is_table_under_title(rows, separator, gap))
        scores[separator] = _score(rows, separator) if several_columns else 0
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    for separator in _SEPARATORS:  # There is no header.
        dated = lines[-1].count(separator) > 1 and _CLOCK.search(lines[-1])
        # Otherwise it may be one column of lists, such as 64,32,16, below its name.
        is_table = separator in lines[0] or separator == "\t" or dated
        if is_table and 2 * sum(separator in line for line in lines) > len(lines):
            return separator
    return None


def _also_in_values(lines: Sequence[str]) -> str:
    if _spaced(lines):
        return " "
    return ":" if not _CLOCK.search(lines[0]) and _splits_names(lines, ":") else _NO_SEPARATOR


def _splits_evenly(lines: Sequence[str], separator: str) -> bool:
    rows = _split(lines, separator)
    return bool(rows) and all(len(row) == len(rows[0]) > 1 for row in rows)


def _splits_names(lines: Sequence[str], separator: str) -> bool:
    """One column may have a mark in its name and in its values: model:tag, "size (H*W*C)", %x%."""
    inside = _BRACKETED.sub("x", lines[0]).strip().strip(separator)
    return inside.count(separator) > 1 and len(lines) > 1 and _splits_evenly(lines, separator)


def _score(rows: Sequence[_Fields], separator: str) -> float:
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


def _is_table_under_title(rows: Sequence[_Fields], separator: str, gap: bool) -> bool:
    """As opposed to a single column with the separator in some of its values."""
    if separator == "|":
        return gap and len({len(row) for row in rows[1:]}) == 1
    digits = any(cell[:1].isdigit() for row in rows if len(row) > 1 for cell in row)
    return gap or digits or (" " in rows[0][0] and len(rows[-1]) > 1)


def _is_header(row: _Fields) -> bool:
    return len(row) > 1 and 2 * sum(is_number(cell.strip()) for cell in row) < len(row)


def _holding(row: _Fields, marks: str) -> int:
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
