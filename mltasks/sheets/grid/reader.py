"""Read a file's grid, from the sheet that is asked for or else the likeliest."""

from pathlib import Path

from mltasks.sheets.grid.header import ExpectedHeader
from mltasks.sheets.grid.layout import Grid, find_tables
from mltasks.sheets.grid.result_columns import ADDED_SHEETS
from mltasks.sheets.grid.stacked import IsKnown
from mltasks.sheets.tables import limits
from mltasks.sheets.tables.book import open_book
from mltasks.sheets.tables.sheet import Book
from rayrig_common.errors import InputError
from rayrig_common.messages import key_of, listing, quoted, suggestion

_CLASSIC_SHEET = "tests"


def read_grid(path: Path, sheet: str | None, expected: ExpectedHeader) -> tuple[Grid, list[str]]:
    """The grid in this file, which has at least one row, and notices about how it was read."""
    book = open_book(path, limits.GRID)
    names = _candidates(path, book, sheet)
    grids = [find_tables(book.open(name), expected) for name in names]
    filled = [grid for grid in grids if any(table.rows for table in grid.tables)]
    if not filled:
        raise InputError(
            f"{grids[0].sheet.place() if len(grids) == 1 else path}: no table was found. A grid "
            "has a row of column names, and below it one row for each trial."
        )

    scores = [_score(grid, expected.knows) for grid in filled]
    likely = [grid for grid, score in zip(filled, scores, strict=True) if 2 * score > max(scores)]
    chosen, *others = likely or filled
    if not others:
        return chosen, [*chosen.sheet.notices]
    unread = listing(quoted(grid.sheet.name or "") for grid in others)
    return chosen, [f"{chosen.sheet.place()} was read, not {unread}. Choose with --sheet."]


def _candidates(path: Path, book: Book, wanted: str | None) -> list[str]:
    if wanted is None:
        names = [name for name in book.visible if name not in ADDED_SHEETS] or list(book.names)
        return [name for name in names if key_of(name) == _CLASSIC_SHEET] or names
    if book.names == [""]:
        raise InputError(f"{path}: this file has no sheets. Leave out --sheet.")
    matches = [name for name in book.names if key_of(name) == key_of(wanted)]
    if not matches:
        raise InputError(
            f"{path}: there is no sheet {quoted(wanted)}. {suggestion(wanted, book.names)}"
        )
    return [wanted] if wanted in matches else matches[:1]


def _score(grid: Grid, knows: IsKnown) -> float:
    """The number of known names. A table of several columns wins a tie with a page of notes."""
    names = grid.tables[0].columns.values()
    return sum(map(knows, names)) + (0.1 if len(names) > 1 else 0)
