"""Ranges in a cell: 1..5, 0..1 step 0.25, 0..0.5 linear 6 and 1e-4..1e-1 log 4."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from mltasks.sheets.grid.notation import CellError, Notation
from mltasks.sheets.tables.numbers import is_number, simplest
from rayrig_common.messages import quoted

_RANGE = re.compile(
    r"(?i)(?P<first>\S+?) ?(?:\.\.\.?|\u2026) ?(?P<last>[^\s;]+?)"
    r"(?:[,;]?\s+(?P<kind>step|linear|lin|log)\b[ =:]*(?P<amount>.*))?"
)
_MOST_VALUES = 10**12
_SIGNIFICANT_DIGITS = 6


@dataclass(frozen=True)
class Range:
    """Values from `first` to `last`, each worked out when it is asked for."""

    first: Decimal
    last: Decimal
    count: int
    log: bool = False
    whole: bool = False

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[int | float]:
        return map(self.__getitem__, range(self.count))

    def __getitem__(self, index: int) -> int | float:
        steps = max(self.count - 1, 1)
        if self.log:
            value = self.first * (self.last / self.first) ** (Decimal(index) / steps)
        else:
            value = self.first + (self.last - self.first) * index / steps
        if self.whole:
            return round(value)
        # A third is cut to a length that can be read and typed again; an exact value is left alone.
        exact = Decimal(f"{value:.20g}").normalize()
        digits = _SIGNIFICANT_DIGITS + len(str(self.count)) - 1
        return simplest(
            exact if len(exact.as_tuple().digits) < 16 else Decimal(f"{exact:.{digits}g}")
        )


def is_range(text: str) -> bool:
    match = _RANGE.fullmatch(text)
    return match is not None and is_number(match["first"]) and is_number(match["last"])


def read_range(text: str, notation: Notation) -> Range | None:
    """The range that the text spells, or None if it does not look like one."""
    match = _RANGE.fullmatch(text)
    if match is None:
        return None
    first, last = notation.number(match["first"]), notation.number(match["last"])
    if first is None or last is None:
        return None
    kind = (match["kind"] or "").lower()
    fractional = any(end != end.to_integral_value() for end in (first, last))
    amount = notation.number(match["amount"]) if kind else None if fractional else Decimal(1)
    if amount is None:
        raise CellError(
            f'the range {quoted(text)} needs a step or a count. End it with "step 0.1", '
            '"linear 5" or "log 5".'
        )
    if notation.whole and (fractional or amount != amount.to_integral_value()):
        raise CellError(f"the range {quoted(text)} must be of whole numbers.")
    if kind in ("", "step"):
        found = _stepped(text, first, last, abs(amount))
    else:
        found = _counted(text, first, last, amount, log=kind == "log", whole=notation.whole)
    if found.count > _MOST_VALUES:
        raise CellError(f"the range {quoted(text)} has too many values. Use fewer, larger steps.")
    return found


def _stepped(text: str, first: Decimal, last: Decimal, step: Decimal) -> Range:
    if not step:
        raise CellError(f"the range {quoted(text)} never ends. Use a step above 0.")
    steps = int(abs(last - first) / step)
    return Range(first, first + steps * step.copy_sign(last - first), steps + 1)


def _counted(
    text: str, first: Decimal, last: Decimal, count: Decimal, log: bool, whole: bool
) -> Range:
    if count < 2 or count != count.to_integral_value():
        raise CellError(f"the range {quoted(text)} must end in how many values it has, 2 or more.")
    if log and min(first, last) <= 0:
        raise CellError(f"the log range {quoted(text)} must start and end above 0.")
    return Range(first, last, int(count), log, whole)
