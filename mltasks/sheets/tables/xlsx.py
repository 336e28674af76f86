"""The parts of an xlsx package, and the extent and error cells of one of its sheets."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from zipfile import ZipFile

from defusedxml import ElementTree

from mltasks.sheets.tables.sheet import Cell, Position, SheetScan, Unsaved, column_index

WORKBOOK = "xl/workbook.xml"
RELATIONSHIPS = "xl/_rels/workbook.xml.rels"

# Patterns, not a parser: they go through a sheet in less time than calamine takes to load it.
_CELL = rb'r="([A-Z]+)([0-9]+)"'
_FILLED_COLUMN = re.compile(rb' r="([A-Z]+)[0-9]+"[^>/]*>')
_FILLED_ROW = re.compile(rb'(?s).* r="[A-Z]+([0-9]+)"[^>/]*>')
_ERROR = re.compile(_CELL + rb'[^>]* t="e"[^>]*>(?:<[^>]*f\b[^>]*>[^<]*)*<(?:\w+:)?v>([^<]+)')
_FORMULA = re.compile(
    _CELL + rb"([^>/]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[^>]+>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)


def sheet_parts(package: ZipFile) -> dict[str, str]:
    """The name of each sheet's XML within the package."""
    targets = {
        link.get("Id"): link.get("Target", "")
        for link in ElementTree.fromstring(package.read(RELATIONSHIPS))
    }
    return {
        sheet.get("name", ""): part_name(targets[value])
        for sheet in ElementTree.fromstring(package.read(WORKBOOK)).iterfind("{*}sheets/{*}sheet")
        for attribute, value in sheet.items()
        if attribute.endswith("}id") and value in targets
    }


def part_name(target: str) -> str:
    """Where a target of the workbook's relationships lies in the package."""
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def scan_xlsx(package: ZipFile, name: str) -> SheetScan:
    # Libraries that cannot calculate store 0 for every formula, and ask for this on opening.
    uncalculated = re.search(rb'fullCalcOnLoad="(1|true)"', package.read(WORKBOOK)) is not None
    height = 0
    columns: set[bytes] = set()
    errors: dict[Position, Cell] = {}
    for xml in _whole_rows(package, sheet_parts(package)[name]):
        columns.update(_FILLED_COLUMN.findall(xml))
        if last := _FILLED_ROW.match(xml):
            height = max(height, int(last[1]))
        if b' t="e"' in xml:
            errors |= {_position(cell): cell[3].decode() for cell in _ERROR.finditer(xml)}
        if b"<f" in xml or b":f" in xml:
            errors |= {
                _position(cell): Unsaved.FORMULA
                for cell in _FORMULA.finditer(xml)
                if (not cell[4] and b't="str"' not in cell[3]) or (uncalculated and cell[4] == b"0")
            }
    width = max((column_index(letters.decode()) + 1 for letters in columns), default=0)
    return SheetScan(height, width, errors)


def _position(cell: re.Match[bytes]) -> Position:
    return int(cell[2]) - 1, column_index(cell[1].decode())


def _whole_rows(package: ZipFile, part: str) -> Iterator[bytes]:
    rest = b""
    with package.open(part) as file:
        for chunk in iter(partial(file.read, 2**20), b""):
            rows, end, tail = chunk.rpartition(b"row>")
            yield rest + rows + end
            rest = tail
    yield rest
