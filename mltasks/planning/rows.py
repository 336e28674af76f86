"""Read each row of a grid: its values, resources and notes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mltasks.plan import Needs, Value
from mltasks.planning import controls
from mltasks.planning.columns import Column, read_columns
from mltasks.planning.findings import Findings
from mltasks.planning.schema import Schema
from mltasks.sheets.grid.cells import Choices
from mltasks.sheets.grid.layout import Grid
from mltasks.sheets.grid.notation import CellError
from rayrig_common.messages import numbered


@dataclass(frozen=True, slots=True)
class GridRow:
    row: int  # From 0.
    choices: Mapping[str, Choices]  # Of each parameter whose cell is filled.
    columns: Mapping[str, int]  # Where each parameter stands.
    repeats: int
    needs: Needs
    notes: Mapping[str, Value]

    @property
    def combinations(self) -> int:
        return math.prod(map(len, self.choices.values()))

    def combination(self, number: int) -> dict[str, Value]:
        """One of the product's combinations. The last column varies fastest."""
        values = dict.fromkeys(self.choices, None)
        for name in reversed(values):
            number, index = divmod(number, len(self.choices[name]))
            values[name] = self.choices[name][index]
        return {name: value for name, value in values.items() if value is not None}


def read_rows(
    grid: Grid, selected: set[int], schema: Schema, findings: Findings
) -> Iterator[GridRow]:
    skipped = [row for table in grid.tables for row in table.remarks]
    for table in grid.tables:
        rows = [row for row in table.rows if row in selected]
        if not rows:
            continue
        columns = read_columns(grid, table, schema, findings)
        places = {c.parameter.name: c.index for c in columns if c.role == "parameter"}
        if missing := schema.missing(places):
            findings.problem(table.header_row, None, " ".join(missing))
        for row in rows:
            grid_row = _read_row(grid, row, columns, places, findings)
            if not (grid_row.choices or grid_row.notes) or not schema.asks_for_work(
                grid_row.choices
            ):
                skipped.append(row)
            elif not missing:
                yield grid_row
    if skipped:
        remarks = numbered("row", [row + 1 for row in sorted(skipped)])
        findings.notice(f"{grid.sheet.place()}: taken as a note, not as a trial: {remarks}.")


def _read_row(
    grid: Grid, row: int, columns: Sequence[Column], places: Mapping[str, int], findings: Findings
) -> GridRow:
    cells = grid.cells[row]
    choices: dict[str, Choices] = {}
    settings: dict[str, Value] = {}
    notes: dict[str, Value] = {}
    for column in columns:
        name = column.parameter.name
        try:
            values = column.read(cells[column.index]) if column.index < len(cells) else ()
            if column.role == "control" and len(values) > 1:
                raise CellError(f"{name} takes one value. Give each its own row.")
        except CellError as error:
            findings.problem(row, column.index, str(error))
            continue
        if not values:
            continue
        if column.role == "parameter":
            choices[name] = values
        else:
            (settings if column.role == "control" else notes)[name] = values[0]
    repeats = int(settings.get("repeats") or 1)
    return GridRow(row, choices, places, repeats, controls.needs_of(settings), notes)
