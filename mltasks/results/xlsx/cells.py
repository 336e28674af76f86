"""Values as the XML of cells."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal
from xml.sax.saxutils import escape

from mltasks.plan import Value
from mltasks.sheets.tables.sheet import column_letters

RowStyle = Literal["plain", "header", "label", "best", "failed"]
CellFormat = Literal["general", "text", "truth", "fraction", "amount"]
Styles = Mapping[RowStyle, Mapping[CellFormat, int]]

_LONGEST_TEXT = 32_767
_EXACT_BELOW = 2**53
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LOOKS_ESCAPED = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_letters = cache(column_letters)


@dataclass(frozen=True, slots=True)
class Line:
    """The cells to write in one row."""

    values: Sequence[Value]
    row_style: RowStyle = "plain"
    rounded: Sequence[bool] = ()  # Which columns may show fewer digits than they hold.


def cells_xml(line: Line, row: int, start: int, styles: Styles) -> str:
    """The line's cells in row number `row`, from column index `start` on."""
    style = styles[line.row_style]
    cells = []
    for index, value in enumerate(line.values):
        form: CellFormat = "general"
        if value is None or value == "":
            if line.row_style == "plain":
                continue
            body = "/>"
        elif isinstance(value, bool):
            form, body = "truth", f' t="b"><v>{value:d}</v></c>'
        elif isinstance(value, int) and abs(value) < _EXACT_BELOW:
            body = f"><v>{value}</v></c>"
        elif isinstance(value, float) and math.isfinite(value):
            if line.rounded and line.rounded[index] and 0.001 <= abs(value) < 1e9:
                form = "fraction" if abs(value) < 10 else "amount"
            body = f"><v>{value!r}</v></c>"
        else:
            form, body = _text(str(value))
        cells.append(f'<c r="{_letters(start + index)}{row}" s="{style[form]}"{body}')
    return "".join(cells)


@lru_cache(maxsize=4096)
def _text(text: str) -> tuple[CellFormat, str]:
    """An inline string is never a formula, and the text form keeps it so when it is edited."""
    safe = _LOOKS_ESCAPED.sub("_x005F_", _NOT_IN_XML.sub("\ufffd", text[:_LONGEST_TEXT]))
    body = f' t="inlineStr"><is><t xml:space="preserve">{escape(safe)}</t></is></c>'
    return "text" if text.startswith(("=", "+", "-", "@")) else "general", body
