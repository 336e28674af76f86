"""What each of a table's columns is for, and reading its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from mltasks.planning import controls
from mltasks.planning.findings import Findings
from mltasks.planning.schema import Schema
from mltasks.sheets.grid import kinds
from mltasks.sheets.grid.cells import Choices, Parameter, read_cell
from mltasks.sheets.grid.layout import Grid, Table
from mltasks.sheets.grid.notation import CellError, Notation, decimal_marks
from mltasks.sheets.tables.sheet import Cell, ExactCell, column_letters
from rayrig_common.messages import numbered, quoted

Role = Literal["parameter", "control", "note"]
T = TypeVar("T")


@dataclass(frozen=True)
class GridColumn:
    index: int
    role: Role
    parameter: Parameter
    notation: Notation
    _read: dict[tuple[type, Cell], Choices] = field(default_factory=dict)

    def read(self, cell: Cell) -> Choices:
        """A large grid repeats a few values, so each is read once."""
        if isinstance(cell, ExactCell):
            return read_cell(cell, self.parameter, self.notation)
        key = (type(cell), cell)
        choices = self._read.get(key)
        if choices is None:
            choices = self._read[key] = read_cell(cell, self.parameter, self.notation)
        return choices


def read_columns(grid: Grid, table: Table, schema: Schema, findings: Findings) -> list[GridColumn]:
    """A column that both the user's code and rayrig read is listed twice."""
    uses: dict[tuple[Role, str], tuple[int, Parameter]] = {}
    schema.see_header(table.columns.values())
    for index, header in table.columns.items():
        texts = _filled(grid.texts, table, index)
        try:
            for role, parameter in _uses(header, texts, schema):
                earlier = uses.get((role, parameter.name))
                if earlier is None or not _filled(grid.texts, table, earlier[0]):
                    uses[role, parameter.name] = (index, parameter)
                elif texts and role == "note":
                    name = f"{header} ({column_letters(index)})"
                    uses[role, name] = (index, kinds.note(name))
                elif texts:
                    raise CellError(
                        f"{quoted(header)} repeats column {column_letters(earlier[0])}, which also "
                        f"gives {parameter.name}. Remove one, or start its name with "
                        f"{quoted(controls.NOTE_MARK)}."
                    )
        except CellError as error:
            findings.problem(table.header_row, index, str(error))
    _report_unnamed(grid, table, findings)

    marks = {
        index: set() if parameter.single else decimal_marks(_filled(grid.cells, table, index))
        for index, parameter in uses.values()
    }
    in_sheet = set().union(*marks.values())
    return [
        GridColumn(index, role, parameter, Notation.of(marks[index], in_sheet, parameter.whole))
        for (role, _), (index, parameter) in uses.items()
    ]


def _uses(header: str, texts: Sequence[str], schema: Schema) -> list[tuple[Role, Parameter]]:
    uses: list[tuple[Role, Parameter]] = []
    if control := controls.control(header):
        uses.append(("control", control))
    if parameter := schema.parameter(header, texts):
        uses.append(("parameter", parameter))
    # Results have a row for each repeat, which must not be repeated again when they are read.
    elif control is None or control.name != "repeats":
        uses.append(("note", kinds.note(header)))
    return uses


def _report_unnamed(grid: Grid, table: Table, findings: Findings) -> None:
    width = len(table.header)
    if grid.sheet.name is None:
        for row in table.rows:
            if any(grid.texts[row][width:]):
                findings.problem(
                    row,
                    None,
                    "there are more values than the header has names. Put quotes around a value "
                    'that holds the separator, as in "0,01".',
                )
    widest = max((len(grid.texts[row]) for row in table.rows), default=0)
    unnamed = [
        column_letters(index)
        for index in range(widest)
        if (index >= width or not table.header[index])
        and index not in table.legend
        and _filled(grid.texts, table, index)
    ]
    if unnamed:
        findings.notice(
            f"{grid.sheet.place(table.header_row)}: there is no name above the values in "
            f"{numbered('column', unnamed)}, so they are not used."
        )


def _filled(rows: Sequence[Sequence[T]], table: Table, column: int) -> list[T]:
    return [cell for row in table.rows for cell in rows[row][column : column + 1] if cell != ""]
