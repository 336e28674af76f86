"""The results that are added to each of the grid's rows. A row of many trials shows its best."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from mltasks.record import Status
from mltasks.results.columns import Column, Columns
from mltasks.results.trial_results import TrialResult, choice_of


@dataclass(frozen=True, slots=True)
class RowSummary:
    shown: TrialResult
    status: str
    error: str | None  # The first, where several trials failed.
    choice: str | None  # The values that the trial shown took from cells with several.


def summarise_rows(results: Sequence[TrialResult]) -> dict[int, RowSummary]:
    by_row: dict[int, list[TrialResult]] = defaultdict(list)
    for result in results:
        by_row[result.trial.row].append(result)
    return {row: _summary(of_row) for row, of_row in by_row.items()}


def row_columns(columns: Columns, rows: Mapping[int, RowSummary]) -> list[Column]:
    """The ranking comes first and the usage last, by which a later reading knows the block."""
    choice = Column("best of row", lambda result: rows[result.trial.row].choice)
    return [
        columns.ranking,
        Column("status", lambda result: rows[result.trial.row].status),
        *([choice] if any(row.choice for row in rows.values()) else []),
        *columns.metrics,
        Column("error", lambda result: rows[result.trial.row].error),
        *(columns.leading[name] for name in ("trial", "node", "seconds")),
        columns.ranked_by,
        *columns.provenance,
        *columns.usage,
    ]


def _summary(results: Sequence[TrialResult]) -> RowSummary:
    errors = (result.attempt.error for result in results if result.attempt)
    error = next(filter(None, errors), None)
    if len(results) == 1:
        return RowSummary(results[0], results[0].status, error, None)

    shown = min(results, key=lambda result: (result.position, result.attempt is None))
    counts = Counter(result.status for result in results)
    status = ", ".join(f"{counts[name]:,} {name}" for name in get_args(Status) if counts[name])
    choice = choice_of(shown.trial, [result.trial for result in results])
    return RowSummary(shown, status, error, choice if shown.ranking else None)
