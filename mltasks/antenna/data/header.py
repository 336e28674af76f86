"""Which of a dataset's first rows is its header, and what to do where none is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median, mode

from mltasks.antenna.data import names
from mltasks.antenna.data.labels import is_missing
from mltasks.sheets.tables.numbers import is_number
from mltasks.sheets.tables.sheet import Sheet, text_of
from rayrig_common.messages import key_of

Texts = Sequence[str]

_HEADER_WITHIN = 100
_DATE_OR_CLOCK = re.compile(r"^[0-9]+[-/.][0-9]|[0-9](:|[-/.][0-9]+[-/.])[0-9]")  # Not PM2.5.


@dataclass(frozen=True)
class Header:
    """A dataset's names. Where it has none, each column has an empty one."""

    names: Texts
    first_row: int  # Of the values, from 0.
    is_doubtful: bool = False  # Its words might as well be the first values.

    @property
    def is_written(self) -> bool:
        return any(self.names)


def first_rows(sheet: Sheet) -> list[Texts]:
    return [[text_of(cell) for cell in row] for row in islice(sheet.rows(), _HEADER_WITHIN)]


def has_values(row: Texts) -> bool:
    """Whether it is a row of data, although one of its texts may be spelt like a column's name."""
    filled = [text for text in row if text]
    return _usual_names(row) < 2 and 3 * sum(map(_is_value, filled)) >= len(filled)


def header_by_values(rows: Sequence[Texts]) -> Header:
    """For columns that are given by number: the row above the first values, if there is one."""
    filled = {index: sum(map(bool, row)) for index, row in enumerate(rows) if any(row)}
    usual = median(filled.values() or [0])
    # Neither titles nor comments.
    wide = [index for index in filled if 2 * filled[index] > usual and rows[index][0][:2] != "# "]
    header = None
    for position, index in enumerate(wide):
        if _is_count(rows[index]) and position == 0:
            return Header(rows[index], index + 1)
        if not _is_header(rows[index], [rows[later] for later in wide[position + 1 :]]):
            break
        header = index
        if _usual_names(rows[index]) or not any(map(_is_value, rows[wide[-1]])):
            break  # Words under words give no reason to look further down.
    if header is not None:
        below = [rows[later] for later in wide if later > header]
        return Header(rows[header], header + 1, not _is_clearly_header(rows[header], below))
    return Header([""] * mode([len(rows[index]) for index in wide] or [0]), min(wide, default=0))


def _is_clearly_header(row: Texts, below: Sequence[Texts]) -> bool:
    return _usual_names(row) > 1 or _words_above_values(row, below) > 1


def _is_header(row: Texts, below: Sequence[Texts]) -> bool:
    if _is_clearly_header(row, below):
        return True
    recurs = any(
        text and text == other for each in below for text, other in zip(row, each, strict=False)
    )
    return not (recurs or any(map(_is_value, row)))


def _words_above_values(row: Texts, below: Sequence[Texts]) -> int:
    return sum(
        not (is_missing(text) or _is_value(text)) and bool(values) and all(map(_is_value, values))
        for text, *values in zip(row, *below, strict=False)
    )


def _is_count(row: Texts) -> bool:
    """pandas names unnamed columns 0, 1, 2, perhaps after an index."""
    texts = list(row[1:] if row[0] == "" else row)
    counts = ([str(start + step) for step in range(len(texts))] for start in (0, 1))
    return len(texts) > 2 and texts in counts


def _is_value(text: str) -> bool:
    return is_number(text) or _DATE_OR_CLOCK.search(text) is not None


def _usual_names(row: Texts) -> int:
    return len(names.ALL.intersection(map(key_of, row)))
