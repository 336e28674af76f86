"""CSV and its relatives, with any separator, encoding and line ending."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from mltasks.sheets.tables.encoding import decodes, likely_encodings
from mltasks.sheets.tables.limits import Limits
from mltasks.sheets.tables.separator import find_separator
from mltasks.sheets.tables.sheet import Row, Sheet
from rayrig_common.errors import InputError

Opener = Callable[[], IO[bytes]]

_CHUNK = 2**20
_SAMPLE_LINES = 100
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_BINARY = re.compile(r"[\x01-\x08\x0e-\x19]")
_END = "\x04"


def read_delimited(path: Path, opener: Opener, limits: Limits) -> Sheet:
    _check_limits(path, opener, limits)
    encoding = _encoding(path, opener)
    with io.TextIOWrapper(opener(), encoding) as file:
        sample = list(islice(file, _SAMPLE_LINES))
    if len(_BINARY.findall("".join(sample)[:4096])) > 8:
        raise InputError(f"{path}: this is neither text nor a workbook. Save it as xlsx or csv.")
    # Excel obeys this line and does not show it, so it has no row number.
    declared = _SEPARATOR_LINE.fullmatch(sample[0]) if sample else None
    separator = declared[1] if declared else find_separator(sample)

    def rows() -> Iterator[Row]:
        with io.TextIOWrapper(opener(), encoding) as file:
            yield from _records(path, islice(file, bool(declared), None), separator)

    def shortcut(header_row: int, width: int, columns: Sequence[int]) -> Sequence[Any] | None:
        from mltasks.sheets.tables.arrow import csv_columns

        # Arrow reads two things in another way: a line break in quotes, and a space before them.
        if not all(map(_quotes_plainly, _chunks_of_lines(opener, encoding))):
            return None
        with opener() as file:
            skip = header_row + 1 + bool(declared)
            return csv_columns(file, encoding, separator, skip, width, columns)

    return Sheet(path, rows, shortcut=None if separator == " " else shortcut)


def _chunks_of_lines(opener: Opener, encoding: str) -> Iterator[list[str]]:
    with io.TextIOWrapper(opener(), encoding) as file:
        yield from iter(partial(file.readlines, _CHUNK), [])


def _quotes_plainly(lines: list[str]) -> bool:
    return not any(line.count('"') % 2 or ' "' in line for line in lines if '"' in line)


def _records(path: Path, lines: Iterator[str], separator: str) -> Iterator[Row]:
    # An open quote swallows the rest of the file, and with it this last line.
    reader = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        row = next(reader)
        for following in reader:
            yield [] if len(row) == 1 and row[0].startswith("```") else row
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


def _chunks(opener: Opener) -> Iterator[bytes]:
    with opener() as file:
        yield from iter(partial(file.read, _CHUNK), b"")


def _check_limits(path: Path, opener: Opener, limits: Limits) -> None:
    size = line_feeds = returns = cells = 0
    for chunk in _chunks(opener):
        size += len(chunk)
        line_feeds += (feeds := chunk.count(b"\n"))
        if not feeds:
            returns += (ends := chunk.count(b"\r"))
            if not ends and len(chunk) == _CHUNK:
                raise InputError(f"{path}: a line is over 1 MiB long. Is this really a table?")
        limits.check_size(path, size)
        limits.check_rows(path, line_feeds + returns)
        if not limits.streamed:
            cells += max(map(chunk.count, (b",", b";", b"\t")))
            limits.check_cells(path, cells)


def _encoding(path: Path, opener: Opener) -> str:
    with opener() as file:
        encodings = likely_encodings(file.read(4096))
    for encoding in encodings:
        if decodes(_chunks(opener), encoding):
            return encoding
    raise InputError(f"{path}: the text is not valid {encodings[0]}. Save it again as UTF-8.")
