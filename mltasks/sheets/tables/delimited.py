"""Read delimited text, such as CSV, and find its separator."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from mltasks.sheets.tables.limits import Limits
from mltasks.sheets.tables.numbers import is_number
from mltasks.sheets.tables.sheet import Row, Sheet
from rayrig_common.errors import InputError
from rayrig_common.text import UTF_8, decode, refuse_fence

_LONGEST_LINE = 2**20
_SAMPLE_LINES = 100
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_BINARY = re.compile(r"[\x01-\x08\x0e-\x19]")
# What is left of a byte order mark, where the rest of the file does not fit its encoding.
_MISREAD_MARKS = ("ï»¿", "ÿþ", "þÿ")
_END = "\x04"
# The likeliest first: a file with tabs or semicolons may have commas in its numbers.
_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"

_Fields = Sequence[str]


def read_delimited(path: Path, content: bytes, limits: Limits) -> Sheet:
    _check_limits(path, content, limits)
    text, encoding = decode(content)
    _check_text(path, text)
    utf8 = text.encode()  # A StringIO would take four bytes for each character.

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(utf8), "utf-8")

    sample = list(islice(lines(), _SAMPLE_LINES))
    # Excel obeys this line and does not show it, so it has no row number.
    declared = _SEPARATOR_LINE.fullmatch(sample[0]) if sample else None
    separator = declared[1] if declared else _find_separator(sample)

    def rows() -> Iterator[Row]:
        return _records(path, islice(lines(), bool(declared), None), separator)

    return Sheet(path, rows, notices=list(_notices(path, text, encoding)))


def _check_text(path: Path, text: str) -> None:
    if len(_BINARY.findall(text[:4096])) > 8:
        raise InputError(f"{path}: this is neither text nor a workbook. Save it as xlsx or csv.")
    if text.startswith(_MISREAD_MARKS):
        raise InputError(f"{path}: the text is cut short, or mixes encodings. Save it as UTF-8.")
    refuse_fence(path, text)


def _notices(path: Path, text: str, encoding: str) -> Iterator[str]:
    if encoding != UTF_8:
        yield f"{path} was read as {encoding}. If letters are wrong, save it as UTF-8."
    if "\x1b[" in text:  # No error, since results.csv has the errors that trials printed.
        yield f"{path} has a terminal's colour codes, which are read as part of its values."


def _records(path: Path, lines: Iterator[str], separator: str) -> Iterator[Row]:
    # If a quote is never closed, this added last line ends up inside its cell.
    reader = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        row = next(reader)
        for following in reader:
            yield row
            row = following
            number += 1
        if row == [_END]:
            return
    except csv.Error:
        number += reader.line_num > 1
    raise InputError(
        f"{path}, row {number}: a quotation mark is never closed, or a cell is far too long. "
        "Close the quote or remove it."
    )


def _check_limits(path: Path, content: bytes, limits: Limits) -> None:
    for end in range(_LONGEST_LINE, len(content) + 1, _LONGEST_LINE):
        if all(content.find(mark, end - _LONGEST_LINE, end) < 0 for mark in (b"\n", b"\r")):
            raise InputError(f"{path}: a line is over 1 MiB long. Is this really a table?")
    limits.check_rows(path, content.count(b"\n") or content.count(b"\r"))
    if limits.keeps_all_cells:
        limits.check_cells(path, max(map(content.count, (b",", b";", b"\t"))))


def _find_separator(lines: Sequence[str]) -> str:
    """The separator of a file that starts with these lines.

    csv.Sniffer goes by frequency, and so takes decimal commas and the bars between a cell's values
    for separators. Here one has to give a header of words with rows of the same width below it.
    """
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
    return " " if _spaced(lines) else _NO_SEPARATOR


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
