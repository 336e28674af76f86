"""Read a grid's rows, and choose which of their combinations run: all, or a sample."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mltasks.plan import Needs, Value
from mltasks.planning import controls
from mltasks.planning.columns import GridColumn, read_columns
from mltasks.planning.findings import Findings
from mltasks.planning.row_notices import row_notices
from mltasks.planning.schema import Schema
from mltasks.sheets.grid.cells import Choices
from mltasks.sheets.grid.layout import Grid
from mltasks.sheets.grid.notation import CellError

MOST_TRIALS = 1_000_000


@dataclass(frozen=True, slots=True)
class GridRow:
    row: int  # From 0.
    choices: Mapping[str, Choices]  # Of each parameter whose cell is filled.
    columns: Mapping[str, int]  # Where each parameter stands.
    repeats: int
    needs: Needs
    notes: Mapping[str, Value]
    keeps_none: bool = False  # Otherwise None asks for the default, and is left out.

    @property
    def combinations(self) -> int:
        return math.prod(map(len, self.choices.values()))

    def combination(self, number: int) -> dict[str, Value]:
        """One of the product's combinations. The last column varies fastest."""
        values = dict.fromkeys(self.choices, None)
        for name in reversed(values):
            number, index = divmod(number, len(self.choices[name]))
            values[name] = self.choices[name][index]
        return {
            name: value for name, value in values.items() if value is not None or self.keeps_none
        }


def read_rows(
    grid: Grid, selected: set[int], schema: Schema, findings: Findings
) -> Iterator[GridRow]:
    skipped = []
    for table in grid.tables:
        rows = [row for row in table.rows if row in selected]
        if not rows:
            continue
        columns = read_columns(grid, table, schema, findings)
        places = {c.parameter.name: c.index for c in columns if c.role == "parameter"}
        if missing := schema.missing(places):
            findings.problem(table.header_row, None, " ".join(missing))
        keeps_none = grid.sheet.is_exact and schema.trainer.kind == "function"
        for row in rows:
            grid_row = _read_row(grid, row, columns, places, findings)
            grid_row = replace(grid_row, keeps_none=True) if keeps_none else grid_row
            if not (grid_row.choices or grid_row.notes) or not schema.asks_for_work(
                grid_row.choices
            ):
                skipped.append(row)
            elif not missing:
                yield grid_row
    findings.notice(*row_notices(grid, skipped))


def _read_row(
    grid: Grid,
    row: int,
    columns: Sequence[GridColumn],
    places: Mapping[str, int],
    findings: Findings,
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


def choose_combinations(
    grid_rows: Sequence[GridRow], sample: int | None, findings: Findings
) -> list[Sequence[int]]:
    """The numbers of each row's combinations to run."""
    sizes = [grid_row.combinations for grid_row in grid_rows]
    counts = sizes if sample is None else _shares(sizes, sample)
    trials = [count * grid_row.repeats for count, grid_row in zip(counts, grid_rows, strict=True)]
    if sum(trials) > MOST_TRIALS:
        largest = max(trials)
        findings.problem(
            grid_rows[trials.index(largest)].row,
            None,
            f"this row expands to {largest:,} trials and the grid to {sum(trials):,}, but "
            f"{MOST_TRIALS:,} is the most. Use fewer values, or draw some with --sample N.",
        )
        return [() for _ in grid_rows]
    return [
        range(size) if count == size else _draw(size, count)
        for size, count in zip(sizes, counts, strict=True)
    ]


def _shares(sizes: Sequence[int], sample: int) -> list[int]:
    """Share the sample evenly among the rows, so that a huge row crowds out no small one."""
    order = list(range(len(sizes)))
    random.Random(0).shuffle(order)
    shares = [0] * len(sizes)
    while sample and order:
        each = max(sample // len(order), 1)
        for row in order:
            taken = min(each, sizes[row] - shares[row], sample)
            shares[row] += taken
            sample -= taken
        order = [row for row in order if shares[row] < sizes[row]]
    return shares


def _draw(size: int, count: int) -> list[int]:
    """The start of a shuffle, so that a larger sample keeps the trials of a smaller one."""
    generator = random.Random(size)
    moved: dict[int, int] = {}
    drawn = []
    for position in range(count):
        pick = generator.randrange(position, size)
        drawn.append(moved.get(pick, pick))
        moved[pick] = moved.pop(position, position)
    return sorted(drawn)
