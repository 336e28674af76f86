"""How one column writes its numbers, and the error for a cell that cannot be read."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from mltasks.sheets.tables.numbers import AmbiguousNumberError, decimal_mark, read_number
from mltasks.sheets.tables.sheet import Cell
from rayrig_common.messages import quoted


class CellError(ValueError):
    """Names the cause and the fix. Whoever knows the cell's place adds it."""


@dataclass(frozen=True)
class Notation:
    """What a lone mark before three digits means, as in 1.250. If nothing, it is refused."""

    decimal_marks: str = "."
    thousands_marks: str = ""
    whole: bool = False  # Whether the column takes whole numbers only.

    @classmethod
    def of(cls, in_column: set[str], in_sheet: set[str], whole: bool) -> "Notation":
        """Judge by the decimal marks that other cells show."""
        if whole:
            # Nobody writes the count 1 as 1,000, and only a program writes it as 1.000.
            thousands = "." if in_sheet == {","} else "," if "," not in in_sheet else ""
            return cls("." if in_sheet == {"."} else "", thousands, whole)
        comma = "," if in_column == {","} else ""
        point = "." if "." in in_column or "," not in in_sheet else ""
        return cls(comma + point)

    def number(self, text: str) -> Decimal | None:
        try:
            return read_number(text, self.decimal_marks)
        except AmbiguousNumberError as error:
            head, mark, tail = error.head, error.mark, error.tail
        # 64,128 is likelier two values than one, which cannot be said of 1,200 or 2,048.
        several = mark == "," and head != "1" and tail[0] != "0"
        if mark in self.thousands_marks and tail != "000" and not several:
            return read_number(text.replace(mark, ""))
        decimal = f"{head}.{tail}0" if tail[2] != "0" else f"{head}.{tail}".rstrip("0").rstrip(".")
        padded = " (a fourth digit leaves no doubt)" if tail[2] != "0" else ""
        readings = [f"{head}{tail} if it has thousands"]
        readings += [f"{decimal} if it has decimals{padded}"] * (not self.whole or tail == "000")
        readings += [f"{head} | {tail} for two values"] * several
        sign = "" if text[0].isdigit() else text[0]
        advice = ", or ".join(sign + reading for reading in readings)
        raise CellError(f"{quoted(text)} is ambiguous. Write {advice}.")


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks in numbers that were typed or exported as text."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    words = (word for text in texts for word in text.replace("|", " ").replace("..", " ").split())
    return {mark for word in words if (mark := decimal_mark(word))}
