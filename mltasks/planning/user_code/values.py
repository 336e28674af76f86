"""Cells for the user's own code, whose types only their spelling and their header can tell."""

import re
from collections.abc import Sequence

from mltasks.plan import Value
from mltasks.sheets.grid import kinds
from mltasks.sheets.grid.cells import Item, Parameter, Verbatim
from mltasks.sheets.grid.notation import CellError, Notation
from mltasks.sheets.tables.numbers import is_number

_CODE = re.compile(r"0[0-9]+|[0-9]{20,}")  # As a number, it would lose digits.
_SIZES = re.compile(r"[1-9][0-9]*(,[1-9][0-9]*)+")
_WIDTH_HEADER = re.compile(
    r"(?i)(hidden|layer|units|neurons|width|filters|channels|kernel|shape|stride|sizes|dims)"
    r"(?!.*(mult|scale|decay|rat[ei]|factor))"
)
_DATE_HEADER = re.compile(r"(?i)(?<![a-z])(date|day|since|until)(?![a-z])")


def inferred(name: str, texts: Sequence[str]) -> Parameter:
    """A number where the cell spells one, true or false, and otherwise text."""
    # Here 64,128 is two widths, which the user's code will take apart.
    lists = _WIDTH_HEADER.search(name) or any(
        text.count(",") > 1 and _SIZES.fullmatch(text) and not is_number(text) for text in texts
    )

    def read(item: Item, notation: Notation) -> Value:
        if not isinstance(item, str):
            return item
        if (
            isinstance(item, Verbatim)
            or _CODE.fullmatch(item)
            or (lists and _SIZES.fullmatch(item))
        ):
            return str(item)
        try:
            number = kinds.number_in(item, notation)
        except CellError as error:
            raise CellError(f"{error} To pass it as text, type the quotes too.") from None
        if number is not None:
            return number
        return {"true": True, "false": False}.get(item.casefold(), item)

    return Parameter(name, read, dates=_DATE_HEADER.search(name) is not None)
