"""What stands beside each of the grid's rows. A row of many trials shows its best."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from mltasks.record import Status
from mltasks.results.columns import Column, Columns
from mltasks.results.outcomes import Outcome, choice_of


@dataclass(frozen=True, slots=True)
class RowSummary:
    shown: Outcome
    status: str
    error: str | None  # The first, where several trials failed.
    choice: str | None  # The values that the trial shown took from cells with several.


def summarise_rows(outcomes: Sequence[Outcome]) -> dict[int, RowSummary]:
    by_row: dict[int, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        by_row[outcome.trial.row].append(outcome)
    return {row: _summary(of_row) for row, of_row in by_row.items()}


def columns_beside(columns: Columns, rows: Mapping[int, RowSummary]) -> list[Column]:
    """The ranking comes first and the usage last, by which a later reading knows the block."""
    choice = Column("best of row", lambda outcome: rows[outcome.trial.row].choice)
    return [
        columns.ranking,
        Column("status", lambda outcome: rows[outcome.trial.row].status),
        *([choice] if any(row.choice for row in rows.values()) else []),
        *columns.metrics,
        Column("error", lambda outcome: rows[outcome.trial.row].error),
        *(columns.leading[name] for name in ("trial", "node", "seconds")),
        columns.ranked_by,
        *columns.provenance,
        *columns.usage,
    ]


def _summary(outcomes: Sequence[Outcome]) -> RowSummary:
    errors = (outcome.attempt.error for outcome in outcomes if outcome.attempt)
    error = next(filter(None, errors), None)
    if len(outcomes) == 1:
        return RowSummary(outcomes[0], outcomes[0].status, error, None)

    shown = min(outcomes, key=lambda outcome: (outcome.position, outcome.attempt is None))
    counts = Counter(outcome.status for outcome in outcomes)
    status = ", ".join(f"{counts[name]:,} {name}" for name in get_args(Status) if counts[name])
    choice = choice_of(shown.trial, [outcome.trial for outcome in outcomes])
    return RowSummary(shown, status, error, choice if shown.ranking else None)
