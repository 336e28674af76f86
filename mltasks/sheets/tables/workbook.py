"""Workbooks: xlsx, xlsm, xls and ods."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from zipfile import ZipFile

from python_calamine import (
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mltasks.sheets.tables.limits import Limits
from mltasks.sheets.tables.ods import scan_ods
from mltasks.sheets.tables.sheet import Book, Cell, Position, Scan, Sheet, address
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


def _scanner(path: Path, content: bytes, limits: Limits) -> Callable[[str], Scan]:
    if not content.startswith(b"PK"):
        return partial(_scan_xls, content)
    package = ZipFile(io.BytesIO(content))
    limits.check_size(path, sum(part.file_size for part in package.infolist()))
    if WORKBOOK in package.namelist():
        return partial(scan_xlsx, package)
    if "content.xml" not in package.namelist():
        raise InputError(f"{path}: this kind of file cannot be read. Save it as xlsx, ods or csv.")
    # Calamine loads all of an ods file's sheets as it opens it.
    scans = scan_ods(package)
    for name, scan in scans.items():
        _check_extent(path, name, scan, limits)
    return scans.__getitem__


def _check_extent(path: Path, name: str, scan: Scan, limits: Limits) -> None:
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


def _scan_xls(content: bytes, name: str) -> Scan:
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
        return Scan(sheet.nrows, sheet.ncols, errors)
