"""The user's grid as an xlsx package to add results to, whatever format it came in."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from mltasks.plan import Source, Value
from mltasks.results.xlsx.cells import Line
from mltasks.results.xlsx.package import Package
from mltasks.results.xlsx.sheets import new_sheet
from mltasks.sheets.grid.cells import unguarded
from mltasks.sheets.grid.kinds import plain
from mltasks.sheets.grid.result_columns import ADDED_SHEETS, result_block, result_columns
from mltasks.sheets.tables import limits
from mltasks.sheets.tables.book import open_book
from mltasks.sheets.tables.sheet import Book, Cell, Sheet, text_of
from mltasks.sheets.wandb.sweep_file import SweepFile, is_sweep_file
from rayrig_common.errors import InputError
from rayrig_common.scratch import scratch_folder

_SHEET_OF_TEXT = "Grid"
_LIBREOFFICE = ("soffice", "libreoffice", "/Applications/LibreOffice.app/Contents/MacOS/soffice")
_CONVERSION_SECONDS = 120


@dataclass(frozen=True)
class OriginalWorkbook:
    package: Package
    sheet: str | None  # The grid's, unless the grid is lost.
    old_results: range = range(0)  # Its columns that an earlier sweep wrote.
    notices: list[str] = field(default_factory=list)


def open_original(grid: Path, source: Source) -> OriginalWorkbook:
    try:
        is_yaml = is_sweep_file(grid)
        book = Book.of(SweepFile(grid).sheet()) if is_yaml else open_book(grid, limits.GRID)
        sheet = book.open(source.sheet or "")
    except InputError as error:
        notice = f"{error} So results.xlsx has the results without the grid around them."
        return OriginalWorkbook(Package.empty(), None, notices=[notice])
    row = next(islice(sheet.rows(), source.header_row - 1, None), ())
    header = [text_of(cell) for cell in row]

    if sheet.name is None:
        package = Package.empty()
        lines = _text_lines(sheet, source, dropped=result_columns(header))
        package.put_sheet(_SHEET_OF_TEXT, new_sheet(lines, package.styles, source.header_row))
        return OriginalWorkbook(package, _SHEET_OF_TEXT)
    package_or_none = Package.open(grid) or _converted(grid)
    if package_or_none and sheet.name in package_or_none.sheet_names:
        return OriginalWorkbook(package_or_none, sheet.name, result_block(header))
    notice = (
        f"results.xlsx has the values of {grid.name}, but not its formatting or formulas. "
        "To keep those, save the grid as xlsx or install LibreOffice."
    )
    return OriginalWorkbook(_values_of(book), sheet.name, result_block(header), [notice])


def _text_lines(sheet: Sheet, source: Source, dropped: set[int]) -> Iterator[Line]:
    headers = (source.header_row, *source.later_header_rows)
    for number, row in enumerate(sheet.rows(), 1):
        cells = (text_of(cell) for column, cell in enumerate(row) if column not in dropped)
        values = [plain(unguarded(text)) for text in cells]
        yield Line(values, "label" if number in headers else "plain")


def _values_of(book: Book) -> Package:
    package = Package.empty()
    for name in book.names:
        if name not in ADDED_SHEETS:
            sheet = book.open(name)
            lines = (Line(_values(row)) for row in sheet.rows())
            package.put_sheet(name, new_sheet(lines, package.styles, 0, sheet.merged))
    return package


def _values(row: Sequence[Cell]) -> list[Value]:
    return [cell if isinstance(cell, str | int | float) else text_of(cell) for cell in row]


def _converted(grid: Path) -> Package | None:
    """Only a spreadsheet program can carry the formatting of xls and ods over to xlsx."""
    program = next(filter(None, map(shutil.which, _LIBREOFFICE)), None)
    if program is None:
        return None
    with scratch_folder() as scratch, suppress(subprocess.SubprocessError, OSError):
        # With a profile of its own, it does not hand the job to a window that the user has open.
        profile = f"-env:UserInstallation={(scratch / 'profile').as_uri()}"
        conversion = ["--headless", "--convert-to", "xlsx", "--outdir", str(scratch)]
        subprocess.run(
            [program, profile, *conversion, grid.absolute()],
            capture_output=True,
            timeout=_CONVERSION_SECONDS,
            check=True,
        )
        return Package.open(scratch / f"{grid.stem}.xlsx")
    return None
