"""Notices that account for each row of a sheet that is no trial."""

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, pairwise

from mltasks.sheets.grid.layout import Grid, Table
from mltasks.sheets.grid.result_columns import STARTER_HEADING
from rayrig_common.messages import listing

_MOST_SPANS = 40


def row_notices(grid: Grid, without_work: Collection[int]) -> Iterator[str]:
    """`without_work` are rows of the tables that fill no parameter."""
    place = grid.sheet.place()
    headers = [row for table in grid.tables for row in table.header_rows]
    if len(headers) > 1:
        tables = f"{len(grid.tables)} tables, whose" if len(grid.tables) > 1 else "a table whose"
        notice = f"{place}: read as {tables} columns are named in {_rows(headers)}."
        if doubtful := [low.header_row for top, low in pairwise(grid.tables) if _fits(low, top)]:
            notice += f" To run {_rows(doubtful)} as a trial, move it up, right below its header."
        yield notice
    explained = set(headers)
    for table in grid.tables:
        explained.update(table.rows, table.legend_rows)
        if table.legend:
            yield (
                f"{grid.sheet.place(table.header_row, table.legend.start)}: taken as the head of a "
                f"legend, which is not used ({_rows([table.header_row, *table.legend_rows])})."
            )
        if table.unclear:
            yield (
                f"{place}: after a gap, a trial is read from {_rows(table.unclear)}. If that is "
                "the header of another table, give the table a sheet or a file of its own."
            )
    notes = [
        row
        for row, texts in enumerate(grid.texts)
        if row not in explained and not set(texts) <= {"", *STARTER_HEADING}
    ]
    if notes or without_work:
        yield f"{place}: taken as a note, not as a trial: {_rows([*notes, *without_work])}."


def _fits(table: Table, above: Table) -> bool:
    """Whether its header might be a trial of the table above."""
    same_columns = table.columns.keys() == above.columns.keys()
    return same_columns and set(table.columns.values()).isdisjoint(above.columns.values())


def _rows(rows: Iterable[int]) -> str:
    """Such as "rows 1-3, 7, 8", from numbers that start at 0."""
    numbers = sorted({row + 1 for row in rows})
    spans: list[object] = []
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in group]
        spans += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return f"row{'s' * (len(numbers) > 1)} {listing(spans, most=_MOST_SPANS)}"
