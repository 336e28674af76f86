"""Tell the header of another table from a trial or a legend, by the rows around it.

This is for headers whose names the trainer does not know, as with most of the user's own code.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import dropwhile, takewhile
from typing import Literal

from mltasks.sheets.tables.numbers import is_number
from rayrig_common.messages import key_of

Texts = Sequence[str]
IsKnown = Callable[[str], bool]
RowKind = Literal["header", "trial", "unclear"]

ROWS_BELOW = 20
_ROWS_ABOVE = 200
_NUMBERS = re.compile(r"[-+]?[.,]?[0-9].*(\||\.\.)")  # Several, or a range.
_NAME = re.compile(r"#|(?!.*(\||\.[.0-9]|\.(csv|xlsx)$)).*[^\W\d_].*", re.DOTALL)
_LITERALS = {"true", "false", "none", "null", "nan", "na", "auto", "yes"}
# What libraries take in the place of a number.
_KEYWORDS = {"default", "off", "no", "inf", "all", "full", "sqrt", "log2", "scale", "random", "tbd"}
_KEYWORDS |= {"balanced", "mle", "median", "adaptive", "dynamic", "optimal", "unlimited", "never"}
_KEYWORDS |= {"nano", "tiny", "mini", "small", "base", "medium", "large", "xl", "xxl", "huge"}
# How lines start that stand above a table to say what it is about, or what all its rows share.
_CAPTION = re.compile(r"(?i)authors?|\w+ by|owner|project|title|date|version|.*:|(init|last).?test")
_VALUE = re.compile(r"(?i)values?|defaults?|.*[0-9]{2}")  # Such a column's name, or a CIFAR-10.
_SETTING = re.compile(r"(num|n|max)?(epoch|seed|run|fold|step)s?|lr|learningrate|batch(size)?|year")


def kind_of_row(
    rows: Sequence[Texts], index: int, header: Texts, trials: Sequence[int], *, after_gap: bool
) -> RowKind:
    """What a row is that follows these trials of a table with this header."""
    row = rows[index]
    if trials and _has_only_names(row):
        below = _block_below(rows, index, len(rows))
        if below and (after_gap or _numeric_columns(row, below)):
            above = [rows[trial] for trial in trials[-_ROWS_ABOVE:]]
            if (kind := _kind_of_names(row, header, above, below, after_gap)) != "trial":
                return kind
    repeats_a_name = after_gap and any(text and text == at(header, n) for n, text in enumerate(row))
    return "unclear" if trials and repeats_a_name else "trial"


def _kind_of_names(
    row: Texts, header: Texts, above: Sequence[Texts], below: Sequence[Texts], after_gap: bool
) -> RowKind:
    columns = _filled(row)
    # Where the table already has both words and numbers, a word above a number is nothing new.
    telling = ["" if _is_mixed(above, column) else text for column, text in enumerate(row)]
    numeric = _numeric_columns(telling if after_gap else row, below)
    several = len(columns) > 1
    if not several and _has_only_names(below[0]) and _numeric_columns(below[0], below[1:]):
        return "trial"  # Or the title of a table with one column.
    familiar = several and not _keys(row).isdisjoint(_keys(header))
    # A word that other rows have in the same column is a value, unless more speaks for a header.
    values = sum(any(at(other, n) == row[n] for other in (*below, *above)) for n in columns)
    if values and not (familiar and numeric > values):
        return "trial"
    if not _names_all_of(row, below[0]):
        return "header" if familiar and numeric else "trial"
    if not after_gap:
        return "header" if familiar or numeric > 1 else "trial"
    unused = columns.difference(_filled(header), *map(_filled, above))
    wider = any(at(below[0], column) and " " not in row[column] for column in unused)
    if numeric or familiar or (several and wider):
        return "header"
    return "unclear" if several else "trial"


def heads_earlier_table(rows: Sequence[Texts], index: int, later: int, knows: IsKnown) -> bool:
    """Whether a table starts here, above the one at `later`, and not a legend or a caption."""
    row = rows[index]
    if not _has_only_names(row) or (index and len(_filled(rows[index - 1])) >= len(_filled(row))):
        return False
    below = _block_below(rows, index, later)
    if not below or not _names_all_of(row, below[0]):
        return False
    keys, width = _keys(rows[later]), len(_filled(row))
    firsts = [next(filter(None, each)) for each in (row, *below)]
    explains = any(key_of(first) in keys or knows(first) for first in firsts[1:])
    settings = any(_SETTING.fullmatch(key_of(first)) for first in firsts[1:])
    if explains or settings or (width < 3 and any(map(_CAPTION.fullmatch, firsts))):
        return False
    familiar = any(key_of(name) in keys or knows(name) for name in row if name)
    if width == 2 and not familiar and _VALUE.fullmatch(row[max(_filled(row))]):
        return False
    if _numeric_columns(row, below):
        return familiar or len(below) > 1 or width > 1
    return familiar and width > 1 and not any(" " in text for each in below for text in each)


def has_numbers(row: Texts) -> bool:
    return any(map(_is_numeric, row))


def at(row: Texts, column: int) -> str:
    return row[column] if column < len(row) else ""


def _has_only_names(row: Texts) -> bool:
    return any(row) and all(
        _NAME.fullmatch(text) and not is_number(text) and key_of(text) not in _LITERALS
        for text in row
        if text
    )


def _is_numeric(text: str) -> bool:
    return is_number(text) or _NUMBERS.match(text) is not None


def _block_below(rows: Sequence[Texts], index: int, end: int) -> list[Texts]:
    """The next rows, up to a gap or to what may be yet another header."""
    following = rows[index + 1 : min(end, index + 1 + ROWS_BELOW)]
    block: list[Texts] = []
    for row in takewhile(any, dropwhile(lambda row: not any(row), following)):
        if block and has_numbers(block[-1]) and _has_only_names(row):
            break
        block.append(row)
    return block


def _numeric_columns(row: Texts, below: Sequence[Texts]) -> int:
    """How many of the row's words stand above numbers."""
    return sum(
        _mostly_numeric(at(other, column) for other in below)
        for column in _filled(row)
        if key_of(row[column]) not in _KEYWORDS
    )


def _mostly_numeric(texts: Iterable[str]) -> bool:
    values = _without_keywords(texts)
    return 2 * sum(map(_is_numeric, values)) > len(values)


def _is_mixed(rows: Sequence[Texts], column: int) -> bool:
    return len({*map(_is_numeric, _without_keywords(at(row, column) for row in rows))}) > 1


def _without_keywords(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if key_of(text) not in ("", *_LITERALS, *_KEYWORDS)]


def _names_all_of(row: Texts, values: Texts) -> bool:
    """The first column may be an index without a name, as pandas writes it."""
    return _filled(values) - {0} <= _filled(row)


def _filled(row: Texts) -> set[int]:
    return {column for column, text in enumerate(row) if text}


def _keys(row: Texts) -> set[str]:
    return set(filter(None, map(key_of, row)))
