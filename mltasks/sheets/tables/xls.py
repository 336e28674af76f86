"""A survey of a sheet in Excel's old binary format."""

import io

import xlrd

from mltasks.sheets.tables.sheet import Cell, Position, Survey


def survey_xls(content: bytes, name: str) -> Survey:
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
        return Survey(sheet.nrows, sheet.ncols, errors)
