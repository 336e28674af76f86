"""What a parameter's cell may hold: a value, several between bars, or a range."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from typing import Protocol

from mltasks.plan import Value
from mltasks.sheets.grid.notation import CellError, Notation
from mltasks.sheets.grid.ranges import Range, is_range, read_range
from mltasks.sheets.tables.numbers import is_number, simplest
from mltasks.sheets.tables.sheet import Cell, ExactCell, Unsaved, is_error, text_of
from rayrig_common.messages import quoted

_QUOTED = r'"(?:[^"]|"")*"'
_ALTERNATIVE = re.compile(rf"\s*({_QUOTED}|[^|]*?)\s*(?:\||\Z)")
# How a CSV file keeps a spreadsheet from taking text for a formula.
_GUARD = re.compile(r"'(?=[=+@-])")
_MONTH = r"(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
_DATE_LIKE = re.compile(rf"(?i)\d\d?(?:-|\. ?){_MONTH}|{_MONTH}-\d\d")
_LONGEST_LIST = 1000  # A longer range is never written out.


class QuotedText(str):
    """Text that stood in quotes, and so is not to be read as anything else."""


Item = str | int | float | bool


class Choices(Protocol):
    """The values of one cell. None stands for the default."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Value: ...


@dataclass(frozen=True)
class Parameter:
    """How to read one column."""

    name: str
    read: Callable[[Item, Notation], Value]
    whole: bool = False
    dates: bool = False  # Whether a date may be meant, rather than be a mangled number.
    single: bool = False  # Whether the cell is one value, whatever it holds.


@dataclass(frozen=True)
class _LongRange:
    values: Range
    parameter: Parameter
    notation: Notation
    _read: dict[int, Value] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: int) -> Value:
        """A product asks for each value many times, and a power of decimals is slow."""
        if index not in self._read:
            self._read[index] = self.parameter.read(self.values[index], self.notation)
        return self._read[index]


def read_cell(cell: Cell, parameter: Parameter, notation: Notation) -> Choices:
    """The cell's values, of which an empty cell has none."""
    if isinstance(cell, ExactCell):
        return _distinct(_exact(value, parameter, notation) for value in cell.values)
    text = text_of(cell)
    if not text or (parameter.single and cell is Unsaved.FORMULA):
        return ()
    if parameter.single:
        inner = _unquoted(text)
        return (parameter.read(unguarded(text), notation) if inner is None else inner,)
    _refuse_damage(cell, text, parameter)
    if isinstance(cell, int | float):
        return (parameter.read(cell if isinstance(cell, bool) else simplest(cell), notation),)

    parts = [_part(word, notation) for word in _split(unguarded(text))]
    long = [part for part in parts if isinstance(part, Range) and len(part) > _LONGEST_LIST]
    if long and len(parts) > 1:
        raise CellError(f"a range of over {_LONGEST_LIST:,} values must be alone in its cell.")
    if long:
        for end in (0, len(long[0]) - 1):
            parameter.read(long[0][end], notation)
        return _LongRange(long[0], parameter, notation)
    items = (item for part in parts for item in (part if isinstance(part, Range) else [part]))
    return _distinct(parameter.read(item, notation) for item in items)


def spelled(text: str) -> str:
    """What to write in a cell so that it is read as exactly this text."""
    return '"' + text.replace('"', '""') + '"' if _needs_quotes(text) else text


def unguarded(text: str) -> str:
    return text[1:] if _GUARD.match(text) else text


def _exact(value: Value, parameter: Parameter, notation: Notation) -> Value:
    if value is None or parameter.single:
        return value
    if isinstance(value, str):
        return parameter.read(QuotedText(value), notation)
    is_count = parameter.whole and isinstance(value, float)  # As in a column of pandas with gaps.
    return parameter.read(simplest(value) if is_count else value, notation)


def _refuse_damage(cell: Cell, text: str, parameter: Parameter) -> None:
    if cell is Unsaved.FORMULA:
        raise CellError(
            "this formula has no saved value. Open the file in a spreadsheet program, recalculate "
            "and save it, or type the value."
        )
    if is_error(text):
        raise CellError(f"the cell holds the error {text}. Correct its formula, or type the value.")
    if not parameter.dates and (
        isinstance(cell, date | time | timedelta) or _DATE_LIKE.fullmatch(text)
    ):
        raise CellError(
            f"the spreadsheet turned this value into a date or time ({text}). "
            "Format the cell as text or as a number, and type the value again."
        )


def _split(text: str) -> list[str]:
    if "|" not in text:
        return [text]
    words = [match[1] for match in _ALTERNATIVE.finditer(text) if match[0]]
    if all(words) and not text.endswith("|"):
        return words
    if any(words) and all(map(is_number, filter(None, words))):
        raise CellError(f"{quoted(text)} has a bar with no value beside it. Remove that bar.")
    return [text]  # Such as a || b.


def _part(word: str, notation: Notation) -> str | Range:
    if (inner := _unquoted(word)) is not None:
        return QuotedText(inner)
    return read_range(word, notation) or word


def _unquoted(word: str) -> str | None:
    """Quotes count only where they are needed. Elsewhere they are part of the text."""
    if not re.fullmatch(_QUOTED, word):
        return None
    inner = word[1:-1].replace('""', '"')
    return inner if _needs_quotes(inner) else None


def _needs_quotes(text: str) -> bool:
    return bool(
        not text
        or text != text.strip()
        or "|" in text
        or text.casefold() in ("true", "false")
        or is_number(text.removeprefix("'"))
        or is_range(text)
        or is_error(text)
        or _DATE_LIKE.fullmatch(text)
        or _GUARD.match(text)
        or _unquoted(text) is not None
    )


def _distinct(values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple({(type(value), value): value for value in values}.values())
