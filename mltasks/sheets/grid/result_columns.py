"""The columns, sheets and lines that rayrig adds to a grid, and finding them when it is read."""

from collections.abc import Sequence
from dataclasses import fields

from mltasks.record import Usage

LEADING = ("trial", "row", "status", "node", "started", "finished", "seconds", "attempts", "error")
# Metrics have names of the trainer's choosing, so they stand between two columns that do not.
# So do `version` and the other columns whose names a grid may also use.
RANKING = "ranking"
USAGE = tuple(field.name for field in fields(Usage))
# Follows the name of a grid's column that would otherwise be taken for one of those above.
INPUT_MARK = " (input)"

TRIALS_SHEET = "rayrig trials"
LEADERBOARD_SHEET = "rayrig leaderboard"
ENVIRONMENT_SHEET = "rayrig environment"
ADDED_SHEETS = (TRIALS_SHEET, LEADERBOARD_SHEET, ENVIRONMENT_SHEET)

# Above the table in the grid that `init` writes.
STARTER_HEADING = (
    "Next-antenna sweep",
    "Each row is a trial, and an empty cell is the default. The next sheet lists all columns.",
    "A cell may hold several values, as a | b, or a range: 1..5, 0..1 step 0.2, 0.001..0.1 log 3.",
)


def result_block(header: Sequence[str]) -> range:
    """The columns from the ranking to the usage. The user may have deleted some."""
    if RANKING not in header or "status" not in header:
        return range(0)
    start = len(header) - 1 - header[::-1].index(RANKING)
    usage = [column for column in range(start, len(header)) if header[column] in USAGE]
    if usage:
        return range(start, usage[-1] + 1)
    return range(start, len(header)) if "trial" in header else range(0)


def result_columns(header: Sequence[str]) -> set[int]:
    """Which of these columns an earlier sweep wrote."""
    columns = set(result_block(header))
    others = {name: column for column, name in enumerate(header) if column not in columns}
    if {"trial", "status"} <= others.keys() and (columns or "row" in others):
        columns |= {others[name] for name in (*LEADING, *USAGE) if name in others}
    return columns
