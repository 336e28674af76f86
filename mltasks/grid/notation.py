"""How one column writes its numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from mltasks.grid.errors import CellError
from mltasks.tables.numbers import AmbiguousNumberError, decimal_mark, read_number
from mltasks.tables.sheet import Cell


@dataclass(frozen=True)
class Notation:
    decimal_marks: str = "."  # Those that may be trusted before three digits, as in 1.250.
    whole: bool = False  # Whether the column takes whole numbers only.

    @classmethod
    def of(cls, in_column: set[str], in_sheet: set[str], whole: bool) -> "Notation":
        """Judge by the decimal marks that other cells show."""
        if whole:
            # Nobody writes the count 1 as 1,000, and only a program writes it as 1.000.
            return cls("." if in_sheet == {"."} else "", whole)
        comma = "," if in_column == {","} else ""
        point = "." if "." in in_column or "," not in in_sheet else ""
        return cls(comma + point)

    def number(self, text: str) -> Decimal | None:
        try:
            return read_number(text, self.decimal_marks)
        except AmbiguousNumberError as error:
            thousands, decimal = error.readings
            unmistakable = decimal + "0" * (len(decimal.partition(".")[2]) == 3)
            raise CellError(
                f"{error}. Write {thousands} or {unmistakable}; several values are written a | b."
            ) from None


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks in numbers that were typed or exported as text."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    words = (word for text in texts for word in text.replace("|", " ").replace("..", " ").split())
    return {mark for word in words if (mark := decimal_mark(word))}
