"""The extent, error cells and merged cells of an OpenDocument spreadsheet's sheets."""

from xml.parsers import expat
from zipfile import ZipFile

from mltasks.sheets.tables.sheet import Cell, Position, Scan, Span, Unsaved


def scan_ods(package: ZipFile) -> dict[str, Scan]:
    scanner = _Scanner()
    parser = expat.ParserCreate()
    parser.StartElementHandler = scanner.start
    parser.EndElementHandler = scanner.end
    with package.open("content.xml") as file:
        parser.ParseFile(file)
    return scanner.scans


class _Scanner:
    """Keeps count of the place in the sheet, where one element may stand for a million cells."""

    def __init__(self) -> None:
        self.scans: dict[str, Scan] = {}
        self._begin_sheet("")

    def _begin_sheet(self, name: str) -> None:
        self._name = name
        self._row = self._next_row = self._column = self._height = self._width = 0
        self._errors: dict[Position, Cell] = {}
        self._merged: list[Span] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            self._cell(attributes)
        elif tag == "table:table-row":
            self._row, self._column = self._next_row, 0
            self._next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif tag == "table:table":
            self._begin_sheet(attributes.get("table:name", ""))
        elif tag == "text:p" and self._errors.get(self._last_cell) is Unsaved.FORMULA:
            del self._errors[self._last_cell]  # Its value is the empty text.

    def end(self, tag: str) -> None:
        if tag == "table:table":
            self.scans[self._name] = Scan(self._height, self._width, self._errors, self._merged)

    @property
    def _last_cell(self) -> Position:
        return self._row, self._column - 1

    def _cell(self, attributes: dict[str, str]) -> None:
        here = (self._row, self._column)
        self._column += int(attributes.get("table:number-columns-repeated", 1))
        if "office:value-type" in attributes:
            self._height, self._width = self._next_row, max(self._width, self._column)
            if attributes.get("calcext:value-type") == "error":
                self._errors[here] = "#ERROR!"
        elif "table:formula" in attributes:
            self._errors[here] = Unsaved.FORMULA
        down = int(attributes.get("table:number-rows-spanned", 1)) - 1
        across = int(attributes.get("table:number-columns-spanned", 1)) - 1
        if down or across:
            self._merged.append((here, (here[0] + down, here[1] + across)))
