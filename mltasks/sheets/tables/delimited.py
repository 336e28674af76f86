"""Read delimited text, such as CSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from mltasks.sheets.tables.limits import Limits
from mltasks.sheets.tables.separators import find_separator, given_separator
from mltasks.sheets.tables.sheet import Row, Sheet
from rayrig_common.errors import InputError
from rayrig_common.text import UTF_8, decode, refuse_fence

_LONGEST_LINE = 2**20
_SAMPLE_LINES = 100
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_BINARY = re.compile(r"[\x02-\x08\x0e-\x19]")  # Hive separates its columns by \x01.
# What is left of a byte order mark, where the rest of the file does not fit its encoding.
_MISREAD_MARKS = ("ï»¿", "ÿþ", "þÿ")
_END = "\x04"


def read_delimited(path: Path, content: bytes, limits: Limits, given: str | None = None) -> Sheet:
    _check_limits(path, content, limits)
    text, encoding = decode(content)
    _check_text(path, text)
    utf8 = text.encode()  # A StringIO would take four bytes for each character.

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(utf8), "utf-8")

    sample = list(islice(lines(), _SAMPLE_LINES))
    # Excel obeys this line and does not show it, so it has no row number.
    declared = _SEPARATOR_LINE.fullmatch(sample[0]) if sample else None
    if given is not None:
        separator = given_separator(given)
    else:
        separator = declared[1] if declared else find_separator(sample)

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
