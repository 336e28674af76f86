"""The styles of added cells, appended to the workbook's own so that none of those changes."""

from dataclasses import dataclass
from xml.dom.minidom import Element

from mltasks.results.xlsx.cells import CellFormat, RowStyle, Styles
from mltasks.results.xlsx.dom import append, children


@dataclass(frozen=True)
class _Look:
    colour: str = "000000"
    fill: str | None = None
    bold: bool = False


_LOOKS: dict[RowStyle, _Look] = {
    "plain": _Look(),
    "header": _Look("FFFFFF", "1F3A5F", bold=True),
    "label": _Look(fill="E7EBF0", bold=True),
    "best": _Look("0B5323", "D3F0DB", bold=True),
    "failed": _Look("9C1C1C", "FBE3E3"),
}
_GENERAL, _TWO_DECIMALS, _FIRST_CUSTOM = 0, 4, 164


def add_styles(stylesheet: Element) -> Styles:
    (fonts,), (fills,), (formats,) = (
        children(stylesheet, n) for n in ("fonts", "fills", "cellXfs")
    )
    numbers: dict[CellFormat, int] = {
        "general": _GENERAL,
        "text": _GENERAL,
        "truth": _add_number_format(stylesheet, '"TRUE";"TRUE";"FALSE"'),  # LibreOffice shows 1.
        "fraction": _add_number_format(stylesheet, "0.0000"),
        "amount": _TWO_DECIMALS,
    }
    styles: dict[RowStyle, dict[CellFormat, int]] = {}
    for row_style, look in _LOOKS.items():
        font, fill = _add_font(fonts, look), _add_fill(fills, look)
        styles[row_style] = {}
        for form, number in numbers.items():
            entry = append(formats, "xf", numFmtId=number, fontId=font, fillId=fill, borderId=0)
            for flag in ("applyNumberFormat", "applyFont", "applyFill", "applyAlignment"):
                entry.setAttribute(flag, "1")
            # Set to the right, a number would leave its header and run into the next cell's text.
            append(entry, "alignment", horizontal="left")
            if form == "text":
                entry.setAttribute("quotePrefix", "1")
            styles[row_style][form] = _recount(formats, "xf")
    return styles


def _add_font(fonts: Element, look: _Look) -> int:
    usual = children(fonts, "font")[0]
    font = append(fonts, "font")
    if look.bold:
        append(font, "b")
    for size in children(usual, "sz"):
        append(font, "sz", val=size.getAttribute("val"))
    append(font, "color", rgb=f"FF{look.colour}")
    for name in children(usual, "name"):
        append(font, "name", val=name.getAttribute("val"))
    return _recount(fonts, "font")


def _add_fill(fills: Element, look: _Look) -> int:
    # Excel takes the first two fills for its own, whatever they say.
    while len(children(fills, "fill")) < 2:
        append(append(fills, "fill"), "patternFill", patternType="none")
    if look.fill is None:
        return 0
    pattern = append(append(fills, "fill"), "patternFill", patternType="solid")
    append(pattern, "fgColor", rgb=f"FF{look.fill}")
    return _recount(fills, "fill")


def _add_number_format(stylesheet: Element, code: str) -> int:
    if not children(stylesheet, "numFmts"):
        stylesheet.insertBefore(append(stylesheet, "numFmts"), stylesheet.firstChild)
    (formats,) = children(stylesheet, "numFmts")
    # Conditional formats keep number formats of their own, further down.
    everywhere = stylesheet.getElementsByTagNameNS("*", "numFmt")
    number = max([_FIRST_CUSTOM, *(int(f.getAttribute("numFmtId")) + 1 for f in everywhere)])
    append(formats, "numFmt", numFmtId=number, formatCode=code)
    _recount(formats, "numFmt")
    return number


def _recount(table: Element, entry: str) -> int:
    """Put the table's count right, and return the index of its last entry."""
    count = len(children(table, entry))
    table.setAttribute("count", str(count))
    return count - 1
