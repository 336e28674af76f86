"""Workbooks: xlsx, xlsm, xls and ods."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from xml.parsers import expat
from zipfile import ZipFile

from python_calamine import (
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mltasks.sheets.tables.limits import Limits
from mltasks.sheets.tables.sheet import (
    Book,
    Cell,
    CellRange,
    Position,
    Sheet,
    SheetScan,
    Unsaved,
    address,
)
from mltasks.sheets.tables.xlsx import WORKBOOK, scan_xlsx
from rayrig_common.errors import InputError


def read_workbook(path: Path, content: bytes, limits: Limits) -> Book:
    with _reading(path):
        scan = _scanner(path, content, limits)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))

    @cache
    def open_sheet(name: str) -> Sheet:
        with _reading(path):
            found = scan(name)
            _check_extent(path, name, found, limits)
            sheet = workbook.get_sheet_by_name(name)
            rows: list[list[Cell]] = sheet.to_python(skip_empty_area=False)  # type: ignore[assignment]
        for (row, column), error in found.errors.items():
            rows.extend([] for _ in range(len(rows), row + 1))
            rows[row].extend([""] * (column + 1 - len(rows[row])))
            rows[row][column] = error
        return Sheet(path, rows.__iter__, name, sheet.merged_cell_ranges or found.merged)

    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]
    return Book([sheet.name for sheet in sheets], open_sheet, hidden)


def _scanner(path: Path, content: bytes, limits: Limits) -> Callable[[str], SheetScan]:
    if not content.startswith(b"PK"):
        return partial(_scan_xls, content)
    package = ZipFile(io.BytesIO(content))
    limits.check_size(path, sum(part.file_size for part in package.infolist()))
    if WORKBOOK in package.namelist():
        return partial(scan_xlsx, package)
    if "content.xml" not in package.namelist():
        raise InputError(f"{path}: this kind of file cannot be read. Save it as xlsx, ods or csv.")
    # Calamine loads all of an ods file's sheets as it opens it.
    scans = _scan_ods(package)
    for name, scan in scans.items():
        _check_extent(path, name, scan, limits)
    return scans.__getitem__


def _check_extent(path: Path, name: str, scan: SheetScan, limits: Limits) -> None:
    """Calamine takes memory for the whole rectangle, so one stray far cell can exhaust it."""
    if scan.height * scan.width > limits.cells:
        raise InputError(
            f"{path}, sheet {name}: too large. Its values reach to "
            f"{address(scan.height - 1, scan.width - 1)}, and a sheet may span "
            f"{limits.cells:,} cells. Delete any stray far cells, or save it as csv."
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise InputError(f"{path}: it has a password. Save a copy without one.") from None
    except InputError:
        raise
    except Exception as error:  # Zip, XML and xls parsers fail in a dozen ways on damaged bytes.
        raise InputError(
            f"{path}: the workbook is damaged or incomplete ({error}). Copy or save it again."
        ) from None


def _scan_xls(content: bytes, name: str) -> SheetScan:
    import xlrd  # Only for Excel's old binary format.

    with xlrd.open_workbook(
        file_contents=content, logfile=io.StringIO(), on_demand=True, ragged_rows=True
    ) as book:
        sheet = book.sheet_by_name(name)
        errors: dict[Position, Cell] = {
            (row, column): xlrd.error_text_from_code.get(int(cell.value), "#ERROR!")
            for row in range(sheet.nrows)
            if xlrd.XL_CELL_ERROR in sheet.row_types(row)
            for column, cell in enumerate(sheet.row(row))
            if cell.ctype == xlrd.XL_CELL_ERROR
        }
        return SheetScan(sheet.nrows, sheet.ncols, errors)


def _scan_ods(package: ZipFile) -> dict[str, SheetScan]:
    scanner = _OdsScanner()
    parser = expat.ParserCreate()
    parser.StartElementHandler = scanner.start
    parser.EndElementHandler = scanner.end
    with package.open("content.xml") as file:
        parser.ParseFile(file)
    return scanner.scans


class _OdsScanner:
    """Tracks the position in the sheet, where one element may stand for a million cells."""

    def __init__(self) -> None:
        self.scans: dict[str, SheetScan] = {}
        self._begin_sheet("")

    def _begin_sheet(self, name: str) -> None:
        self._name = name
        self._row = self._next_row = self._column = self._height = self._width = 0
        self._errors: dict[Position, Cell] = {}
        self._merged: list[CellRange] = []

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
            self.scans[self._name] = SheetScan(
                self._height, self._width, self._errors, self._merged
            )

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
