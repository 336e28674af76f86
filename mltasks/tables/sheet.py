"""One sheet of a file, and how messages name a place in it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from enum import Enum
from pathlib import Path
from typing import Any


class Unsaved(Enum):
    """A formula whose value the file does not hold."""

    FORMULA = "a formula with no saved value"


# An empty cell is "", and an error cell is its text, such as "#DIV/0!", as in a CSV export.
Cell = str | int | float | bool | date | time | timedelta | Unsaved
Row = Sequence[Cell]
Position = tuple[int, int]  # Row and column, from 0.
Span = tuple[Position, Position]  # The first and the last cell of a merged range.
# Given the header's row, its width and some columns: their text below it, as Arrow arrays. None
# where the file is not regular enough, and has to be read row by row after all.
Shortcut = Callable[[int, int, Sequence[int]], Sequence[Any] | None]


@dataclass(frozen=True)
class Sheet:
    """Rows from A1 on. They may differ in length, and can be gone through more than once."""

    path: Path
    rows: Callable[[], Iterator[Row]]
    name: str | None = None  # None unless the file is a workbook.
    merged: Sequence[Span] = ()
    shortcut: Shortcut | None = None

    def place(self, row: int | None = None, column: int | None = None) -> str:
        """The file, the sheet and the row or cell, as a spreadsheet program shows them."""
        parts = [str(self.path)]
        if self.name is not None:
            parts.append(f"sheet {self.name}")
        if row is not None:
            parts.append(f"row {row + 1}" if column is None else f"cell {address(row, column)}")
        return ", ".join(parts)


@dataclass(frozen=True)
class Book:
    """The sheets of a file, each read when it is asked for. A text file has one, named ""."""

    names: Sequence[str]
    open: Callable[[str], Sheet]
    hidden: Sequence[str] = ()

    @classmethod
    def of(cls, sheet: Sheet) -> "Book":
        return cls([""], lambda _: sheet)

    @property
    def visible(self) -> list[str]:
        return [name for name in self.names if name not in self.hidden] or list(self.names)


@dataclass(frozen=True)
class Survey:
    """What calamine does not tell about a workbook's sheet, found before it is loaded."""

    height: int
    width: int
    faults: Mapping[Position, Cell] = field(default_factory=dict)  # Calamine shows them as empty.
    merged: Sequence[Span] = ()  # Only where calamine misses them.


def address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row + 1}"


def column_letters(column: int) -> str:
    rest, last = divmod(column, 26)
    return (column_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def column_index(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1
