"""The kinds of value that a column can take. A cell that asks for the default reads as None."""

import math
import re
from collections.abc import Callable, Mapping, Sequence

from mltasks.plan import Value
from mltasks.sheets.grid.cells import Item, Parameter, QuotedText
from mltasks.sheets.grid.notation import CellError, Notation
from mltasks.sheets.tables.numbers import is_number, simplest
from rayrig_common.messages import key_of, quoted, suggestion

_DEFAULT = {"-", "\u2013", "\u2014", "default", "none", "off", "n/a"}
_TRUTH = dict.fromkeys(("1", "true", "yes", "y", "on", "x", "wahr", "vrai", "verdadero"), True)
_TRUTH |= dict.fromkeys(("0", "false", "no", "n", "off", "falsch", "faux", "falso"), False)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{0,9}[1-9])?")
_CODE = re.compile(r"0[0-9]+|[0-9]{20,}")  # As a number, it would lose digits.
_SIZES = re.compile(r"[1-9][0-9]*(,[1-9][0-9]*)+")
_WIDTH_HEADER = re.compile(
    r"(?i)(hidden|layer|units|neurons|width|filters|channels|kernel|shape|stride|sizes|dims)"
    r"(?!.*(mult|scale|decay|rat[ei]|factor))"
)
_DATE_HEADER = re.compile(r"(?i)(?<![a-z])(date|day|since|until)(?![a-z])")


def number_in(item: Item, notation: Notation) -> int | float | None:
    if isinstance(item, bool | QuotedText):
        return None
    if not isinstance(item, str):
        return item
    found = notation.number(item.removeprefix("'"))
    return simplest(found) if found is not None and math.isfinite(found) else None


def number(name: str, rule: str, holds: Callable[[float], bool], whole: bool = False) -> Parameter:
    """A number for which `holds` is true, as `rule` puts it in words."""

    def read(item: Item, notation: Notation) -> Value:
        value = number_in(item, notation)
        if value is None and _is_default(item):
            return None
        if value is None or not holds(value) or (whole and not isinstance(value, int)):
            several = value is None and len(re.findall(r"[0-9.]+", str(item))) > 1
            hint = " Several values are written a | b, and a range 1..5." if several else ""
            raise CellError(f"{name} must be {rule}, not {quoted(str(item))}.{hint}")
        return value if whole else float(value)

    return Parameter(name, read, whole)


def count(name: str, least: int = 1, most: int = 1_000_000) -> Parameter:
    rule = f"a whole number from {least} to {most:,}"
    return number(name, rule, lambda value: least <= value <= most, whole=True)


def choice(name: str, names: Sequence[str], aliases: Mapping[str, Value]) -> Parameter:
    """One of the names, given in lower case, or what one of the aliases stands for."""
    meanings = {key_of(word): word.lower() for word in names} | dict(aliases)
    codes = [alias for alias in aliases if alias.isdigit()]
    also = f" The numbers {codes[0]} to {codes[-1]} also work." if codes else ""

    def read(item: Item, notation: Notation) -> Value:
        code = number_in(item, notation)
        key = key_of(str(item)) if code is None else str(code)
        if key in meanings:
            return meanings[key]
        if _is_default(item):
            return None
        raise CellError(f"unknown {name} {quoted(str(item))}. {suggestion(str(item), names)}{also}")

    return Parameter(name, read, whole=True)


def switch(name: str) -> Parameter:
    def read(item: Item, notation: Notation) -> Value:
        code = number_in(item, notation)
        truth = _TRUTH.get(key_of(str(item)) if code is None else str(code))
        if truth is None and not _is_default(item):
            raise CellError(f"{name} must be yes or no, not {quoted(str(item))}.")
        return truth

    return Parameter(name, read, whole=True)


def text(name: str) -> Parameter:
    return Parameter(name, lambda item, _: str(item))


def optional_text(name: str) -> Parameter:
    """So that `none | speed` is one trial without it and one with it."""
    return Parameter(name, lambda item, _: None if _is_default(item) else str(item))


def note(name: str) -> Parameter:
    """Anything at all, kept as it stands."""

    return Parameter(name, lambda item, _: plain(str(item)), single=True)


def plain(text: str) -> str | int | float:
    """A number if that changes nothing in how the text reads, and otherwise the text."""
    return simplest(float(text)) if _PLAIN_NUMBER.fullmatch(text) else text


def _is_default(item: Item) -> bool:
    return str(item).casefold() in _DEFAULT


def inferred(name: str, texts: Sequence[str]) -> Parameter:
    """For the user's own code: a number where the cell spells one, true or false, or else text."""
    # Here 64,128 is two widths, which the user's code will take apart.
    lists = _WIDTH_HEADER.search(name) or any(
        text.count(",") > 1 and _SIZES.fullmatch(text) and not is_number(text) for text in texts
    )

    def read(item: Item, notation: Notation) -> Value:
        if not isinstance(item, str):
            return item
        if (
            isinstance(item, QuotedText)
            or _CODE.fullmatch(item)
            or (lists and _SIZES.fullmatch(item))
        ):
            return str(item)
        try:
            number = number_in(item, notation)
        except CellError as error:
            raise CellError(f"{error} To pass it as text, type the quotes too.") from None
        if number is not None:
            return number
        return {"true": True, "false": False}.get(item.casefold(), item)

    return Parameter(name, read, dates=_DATE_HEADER.search(name) is not None)
