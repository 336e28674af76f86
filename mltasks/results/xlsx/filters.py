"""A sheet's filter buttons, which sort only the columns that they span."""

import re

from mltasks.sheets.tables.sheet import Span, column_index, column_letters

_FILTER = re.compile(r'<(?:\w+:)?autoFilter\b[^>]*? ref="(([A-Z]+)(\d+)(?::([A-Z]+)(\d+))?)"')


def with_wider_filter(xml: str, last_column: int) -> str:
    """Take in the added columns, so that a sort keeps each row with its results."""
    found = _find(xml)
    if found is None:
        return xml
    (top, left), (bottom, right) = _span(found)
    ref = f"{column_letters(left)}{top + 1}:{column_letters(max(right, last_column))}{bottom + 1}"
    return xml[: found.start(1)] + ref + xml[found.end(1) :]


def filtered(xml: str) -> Span | None:
    found = _find(xml)
    return _span(found) if found else None


def _find(xml: str) -> re.Match[str] | None:
    return _FILTER.search(xml, xml.rfind("sheetData>"))


def _span(found: re.Match[str]) -> Span:
    left, top, right, bottom = found[2], found[3], found[4] or found[2], found[5] or found[3]
    return (int(top) - 1, column_index(left)), (int(bottom) - 1, column_index(right))
