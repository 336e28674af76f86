"""Numbers as people and their spreadsheets write them."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal

_NUMBER = re.compile(
    r"(?P<sign>[+-]?)(?P<digits>[.,]?[0-9][0-9.,' ]*?)"
    r"(?:[eE](?P<exponent>[+-]?[0-9]{1,3}))? ?(?P<percent>%?)"
)
_PLAIN = re.compile(r"[0-9]*[.,]?[0-9]*")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,' ])[0-9]{3}(?:\1[0-9]{3})*(?!\1)([.,][0-9]*)?")
_EITHER_WAY = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019", "--'")
_LONGEST = 64


class AmbiguousNumberError(ValueError):
    """The text is a number in two conventions, and they differ by a factor of a thousand."""

    def __init__(self, text: str, mark: str) -> None:
        super().__init__(text)
        self.mark = mark
        self.head, self.tail = text.split(mark)


def read_number(text: str, decimal_marks: Collection[str] = ".") -> Decimal | None:
    """The number that the text spells, or None if it spells none.

    A lone mark before three digits, as in 1,000, is a decimal mark only if it is among
    `decimal_marks`; otherwise it is refused. It is never guessed to group thousands.
    """
    match = _match(text)
    if match is None:
        return None
    digits = match["digits"]
    either = _EITHER_WAY.fullmatch(digits)
    if either and not match["exponent"] and either[1] not in decimal_marks:
        raise AmbiguousNumberError(digits, either[1])
    if not _PLAIN.fullmatch(digits):
        grouped = _GROUPED.fullmatch(digits)
        if grouped is None:
            return None
        digits = digits.replace(grouped[1], "")
    exponent = int(match["exponent"] or 0) - (2 if match["percent"] else 0)
    return Decimal(f"{match['sign']}{digits.replace(',', '.')}e{exponent}")


def is_number(text: str) -> bool:
    return read_number(text, ".,") is not None


def decimal_mark(text: str) -> str | None:
    """The decimal mark that this text shows beyond doubt, as 0,5 does and 1,000 does not."""
    match = _match(text)
    if match is None or not _PLAIN.fullmatch(match["digits"]):
        return None
    if _EITHER_WAY.fullmatch(match["digits"]):
        return None
    return next((mark for mark in ".," if mark in match["digits"]), None)


def simplest(number: Decimal | float) -> int | float:
    """An int where the number is whole, since a spreadsheet cannot tell 64 from 64.0."""
    exact = -(2**64) < number < 2**64 and (number == int(number) or not float(number))
    return int(number) if exact else float(number)


def _match(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        # Compatibility folding would turn 10² into 102.
        if any(unicodedata.category(letter) == "No" for letter in text):
            return None
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return _NUMBER.fullmatch(text)
