"""One sheet of a file, what its cells show, and how messages name a place in it."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from enum import Enum
from pathlib import Path

_INVISIBLE = re.compile(r"[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
# The last forms are LibreOffice's own codes and the commonest translations.
_ERROR = re.compile(
    r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!|####+"
    r"|NV|N/B|N/D|WERT!|BEZUG!|ZAHL!|VALEUR!|NOM\?|WAARDE!|¡\w+(/0)?!|¿\w+\?)|Err:\d{3}"
)


class Unsaved(Enum):
    """A formula whose value the file does not hold."""

    FORMULA = "a formula with no saved value"


class ExactCell(str):
    """A cell that shows as this text, and has these very values."""

    values: tuple[str | int | float | bool | None, ...]


# An empty cell is "", and an error cell is its text, such as "#DIV/0!", as in a CSV export.
Cell = str | int | float | bool | date | time | timedelta | Unsaved
Row = Sequence[Cell]
Position = tuple[int, int]  # Row and column, from 0.
CellRange = tuple[Position, Position]  # The first and the last cell of a merged range.


@dataclass(frozen=True)
class Sheet:
    """Rows from A1 on. They may differ in length, and can be gone through more than once."""

    path: Path
    rows: Callable[[], Iterator[Row]]
    name: str | None = None  # None unless the file is a workbook.
    merged: Sequence[CellRange] = ()
    notices: Sequence[str] = ()  # About how the file was read.
    is_exact: bool = False  # A header, and below it only trials, whose cells are empty or exact.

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
class SheetScan:
    """What calamine does not tell about a workbook's sheet, found before it is loaded."""

    height: int
    width: int
    errors: Mapping[Position, Cell] = field(default_factory=dict)  # Calamine shows them as empty.
    merged: Sequence[CellRange] = ()  # Only where calamine misses them.


def address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row + 1}"


def column_letters(column: int) -> str:
    rest, last = divmod(column, 26)
    return (column_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def column_index(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1


def text_of(cell: Cell) -> str:
    """What the cell shows, without outer spaces and invisible marks. 64.0 shows as 64."""
    if isinstance(cell, str):
        if not (cell.isascii() and cell.isprintable()):
            cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).replace("\r\n", "\n")
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.value if isinstance(cell, Unsaved) else str(cell)


def is_error(text: str) -> bool:
    return _ERROR.fullmatch(text) is not None
