"""The XML of a new sheet, and of the user's sheet with added cells and a wider filter."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice

from mltasks.plan import Value
from mltasks.results.xlsx.cells import Line, Styles, cells_xml
from mltasks.sheets.tables.sheet import CellRange, address, column_index, column_letters

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"

_MEASURED_ROWS = 200
_NARROWEST, _WIDEST = 7, 60

_DATA = re.compile(r"(?s)<(\w+:|)sheetData\b.*</\1sheetData>")
_MERGE_END = re.compile(r'mergeCell ref="\w+:([A-Z]+)(\d+)"')
_ROW = re.compile(r"(?s)(<(?:\w+:)?row\b[^>]*?)(?:/>|>(.*?)</(?:\w+:)?row>)")
_CELL = re.compile(r"(?s)<(?:\w+:)?c\b([^>]*?)(?:/>|>(.*?)</(?:\w+:)?c>)")
_ROW_NUMBER = re.compile(r' r="(\d+)"')
_LETTERS = re.compile(r' r="([A-Z]+)')
_WIDTHS = re.compile(r"(?s)<(?:\w+:)?cols\b[^>]*?(?:/>|>.*?</(?:\w+:)?cols>)")
_WIDTH = re.compile(r"<(?:\w+:)?col\b([^>]*?)/?>")
# These only repeat where the cells are, and would be wrong now.
_EXTENTS = re.compile(r'<(?:\w+:)?dimension\b[^>]*/>| spans="[^"]*"')
_index = cache(column_index)

_FILTER = re.compile(r'<(?:\w+:)?autoFilter\b[^>]*? ref="(([A-Z]+)(\d+)(?::([A-Z]+)(\d+))?)"')


def new_sheet(
    lines: Iterable[Line], styles: Styles, frozen_rows: int = 1, merged: Sequence[CellRange] = ()
) -> Iterator[str]:
    lines = iter(lines)
    first = list(islice(lines, _MEASURED_ROWS))
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<worksheet xmlns="{MAIN}">'
    if 0 < frozen_rows < 10:
        yield (
            f'<sheetViews><sheetView workbookViewId="0"><pane ySplit="{frozen_rows}" '
            f'topLeftCell="A{frozen_rows + 1}" activePane="bottomLeft" state="frozen"/>'
            "</sheetView></sheetViews>"
        )
    if widths := _widths(first[max(frozen_rows - 1, 0) :], start=0):
        yield f"<cols>{widths}</cols>"
    yield "<sheetData>"
    for row, line in enumerate(chain(first, lines), 1):
        yield f'<row r="{row}">{cells_xml(line, row, 0, styles)}</row>'
    yield "</sheetData>"
    if merged:
        spans = (f'<mergeCell ref="{address(*a)}:{address(*b)}"/>' for a, b in merged)
        yield f"<mergeCells>{''.join(spans)}</mergeCells>"
    yield "</worksheet>"


def with_block(xml: str, block: Mapping[int, Line], old: range, styles: Styles) -> str:
    """Put each line in its row: in an old block's place if it fits, or else right of all else."""
    data = _DATA.search(xml)
    assert data is not None
    prefix, top = data[1], min(block)
    used = set(_used_columns(xml, data, top, old))
    free, width = max(used, default=-1) + 1, len(block[top].values)
    fits = old and used.isdisjoint(range(old.start, old.start + width))
    start = min(old.start, free) if fits else free
    new = range(start, start + width)

    pieces = [_with_widths(xml[: data.start()], block, new, prefix)]
    done = data.start()
    for number, row in _rows(data):
        if number in block or (old and number >= top):
            kept = [(at, cell[0]) for at, cell in _cells(row[2] or "") if at not in old]
            left = "".join(cell for column, cell in kept if column < start)
            right = "".join(cell for column, cell in kept if column >= new.stop)
            added = cells_xml(block[number], number, start, styles) if number in block else ""
            opening = _EXTENTS.sub("", row[1]) + ">"
            pieces += [xml[done : row.start()], opening, left, _prefixed(added, prefix), right]
            pieces.append(f"</{prefix}row>")
            done = row.end()
    return with_wider_filter("".join([*pieces, xml[done:]]), max(free, new.stop) - 1)


def _used_columns(xml: str, data: re.Match[str], top: int, old: range) -> Iterator[int]:
    """The columns that have a value or are merged, from row number `top` down."""
    for number, row in _rows(data):
        if number >= top:
            cells = _cells(row[2] or "")
            yield from (column for column, cell in cells if cell[2] and column not in old)
    for letters, bottom in _MERGE_END.findall(xml, data.end()):
        if int(bottom) >= top:
            yield _index(letters)


def _rows(data: re.Match[str]) -> Iterator[tuple[int, re.Match[str]]]:
    """A row or a cell that does not give its place follows the one before."""
    number = 0
    for row in _ROW.finditer(data.string, *data.span()):
        given = _ROW_NUMBER.search(row[1])
        number = int(given[1]) if given else number + 1
        yield number, row


def _cells(row: str) -> Iterator[tuple[int, re.Match[str]]]:
    column = -1
    for cell in _CELL.finditer(row):
        given = _LETTERS.search(cell[1])
        column = _index(given[1]) if given else column + 1
        yield column, cell


def _with_widths(head: str, block: Mapping[int, Line], columns: range, prefix: str) -> str:
    """All that precedes the cells, with the block's widths inserted among the user's."""
    left, right = [], []
    for attributes in _WIDTH.findall(head):
        bounds = {name: int(n) for name, n in re.findall(r'\b(min|max)="(\d+)"', attributes)}
        if bounds["min"] <= columns.start:
            left.append(_bounded(attributes, "max", min(bounds["max"], columns.start)))
        if bounds["max"] > columns.stop:
            right.append(_bounded(attributes, "min", max(bounds["min"], columns.stop + 1)))
    own = _widths(list(islice(block.values(), _MEASURED_ROWS)), columns.start)
    widths = "".join([*left, own, *right])
    return _EXTENTS.sub("", _WIDTHS.sub("", head)) + _prefixed(f"<cols>{widths}</cols>", prefix)


def _bounded(attributes: str, bound: str, column: int) -> str:
    return "<col" + re.sub(rf'\b{bound}="\d+"', f'{bound}="{column}"', attributes) + "/>"


def _widths(lines: Sequence[Line], start: int) -> str:
    widths: dict[int, int] = {}
    for line in lines:
        for column, value in enumerate(line.values, start + 1):
            widths[column] = max(widths.get(column, _NARROWEST), min(_length(value) + 3, _WIDEST))
    return "".join(
        f'<col min="{column}" max="{column}" width="{width}" customWidth="1"/>'
        for column, width in widths.items()
    )


def _length(value: Value) -> int:
    return len(f"{value:.6g}" if isinstance(value, float) else str(value or ""))


def _prefixed(xml: str, prefix: str) -> str:
    return re.sub(r"<(/?)", rf"<\1{prefix}", xml) if prefix else xml


def with_wider_filter(xml: str, last_column: int) -> str:
    """Take in the added columns, so that a sort keeps each row with its results."""
    found = _find_filter(xml)
    if found is None:
        return xml
    (top, left), (bottom, right) = _span(found)
    ref = f"{column_letters(left)}{top + 1}:{column_letters(max(right, last_column))}{bottom + 1}"
    return xml[: found.start(1)] + ref + xml[found.end(1) :]


def filter_span(xml: str) -> CellRange | None:
    found = _find_filter(xml)
    return _span(found) if found else None


def _find_filter(xml: str) -> re.Match[str] | None:
    return _FILTER.search(xml, xml.rfind("sheetData>"))


def _span(found: re.Match[str]) -> CellRange:
    left, top, right, bottom = found[2], found[3], found[4] or found[2], found[5] or found[3]
    return (int(top) - 1, column_index(left)), (int(bottom) - 1, column_index(right))
