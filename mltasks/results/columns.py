"""The columns of the results, in the groups that each file arranges in its own way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from mltasks.goal import Goal
from mltasks.grid.result_columns import INPUT_MARK, LEADING, RANKING, USAGE
from mltasks.plan import Value
from mltasks.planning.controls import is_seed
from mltasks.planning.own.paths import as_typed
from mltasks.record import Record
from mltasks.results.outcomes import Outcome

_METRIC_MARK = " (metric)"
_OWN_MARK = " (rayrig)"
# The built-in trainer's plain words on how a model did against the baselines.
_VERDICT = "verdict"


@dataclass(frozen=True)
class Column:
    name: str
    value: Callable[[Outcome], Value]
    measured: bool = False  # Whether it may be shown rounded.
    parameter: bool = False  # Whether it has to read back as the same value.


@dataclass(frozen=True)
class Columns:
    leading: dict[str, Column]
    inputs: list[Column]
    ranking: Column
    metrics: list[Column]  # The one that ranks comes first.
    ranked_by: Column
    provenance: list[Column]  # What each trial ran with.
    usage: list[Column]

    @property
    def all(self) -> list[Column]:
        results = [self.ranking, *self.metrics, self.ranked_by, *self.provenance, *self.usage]
        return [*self.leading.values(), *self.inputs, *results]


def columns_of(record: Record, outcomes: Sequence[Outcome]) -> Columns:
    taken = {*LEADING, RANKING, *USAGE}
    inputs = _named_apart(_inputs(outcomes), taken, INPUT_MARK)
    metrics = _named_apart(_metrics(record, outcomes), taken, _METRIC_MARK)
    incomplete, ranked_by, *provenance = _named_apart(_yielding(record), taken, _OWN_MARK)
    if any(outcome.spread for outcome in outcomes):
        metrics.insert(4, incomplete)  # After the metric, and its mean, spread and seeds.
    return Columns(
        leading={name: Column(name, _LEADING[name], name == "seconds") for name in LEADING},
        inputs=inputs,
        ranking=Column(RANKING, lambda outcome: outcome.ranking),
        metrics=metrics,
        ranked_by=ranked_by,
        provenance=provenance,
        usage=[Column(name, partial(_usage, name), measured=True) for name in USAGE],
    )


def goal_cell(goal: Goal | None) -> str | None:
    return f"{goal}{' (direction assumed)' if goal.is_assumed else ''}" if goal else None


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def _seconds(outcome: Outcome) -> Value:
    attempt = outcome.attempt
    if attempt is None or attempt.finished is None:
        return None
    return round(attempt.finished - attempt.started, 3)


_LEADING: dict[str, Callable[[Outcome], Value]] = {
    "trial": lambda outcome: outcome.trial.id,
    "row": lambda outcome: outcome.trial.row,
    "status": lambda outcome: outcome.status,
    "node": lambda outcome: outcome.attempt.node if outcome.attempt else None,
    "started": lambda outcome: timestamp(outcome.attempt.started) if outcome.attempt else None,
    "finished": lambda outcome: timestamp(outcome.attempt.finished) if outcome.attempt else None,
    "seconds": _seconds,
    "attempts": lambda outcome: outcome.attempts,
    "error": lambda outcome: outcome.attempt.error if outcome.attempt else None,
}


def _inputs(outcomes: Sequence[Outcome]) -> list[Column]:
    params = _filled(outcome.trial.params for outcome in outcomes)
    columns = [Column(name, partial(_parameter, name), parameter=True) for name in params]
    seeds = [name for name in params if is_seed(name)]
    if seeds or any(outcome.trial.seed for outcome in outcomes):
        # Repeats have seeds that no cell gave.
        seed = Column(seeds[0] if seeds else "seed", lambda outcome: outcome.trial.seed)
        columns = [*(column for column in columns if column.name != seed.name), seed]
    notes = _filled(outcome.trial.notes for outcome in outcomes)
    return columns + [Column(name, partial(_note, name)) for name in notes]


def _metrics(record: Record, outcomes: Sequence[Outcome]) -> list[Column]:
    goal = record.goal.metric if record.goal else None
    names = sorted(
        _filled(outcome.metrics for outcome in outcomes),
        key=lambda name: (name != goal, name != _VERDICT),
    )
    columns = [Column(name, partial(_metric, name), measured=True) for name in names]
    if any(outcome.spread for outcome in outcomes):
        columns[1:1] = [
            Column(f"{goal}_mean", lambda o: o.spread.mean if o.spread else None, measured=True),
            Column(
                f"{goal}_std", lambda o: o.spread.deviation if o.spread else None, measured=True
            ),
            Column("seeds", lambda o: o.spread.count if o.spread else None),
        ]
    return columns


def _yielding(record: Record) -> list[Column]:
    """The columns that leave their names to the user's own, who may well have a `version`."""
    goal = goal_cell(record.goal)
    return [
        Column("incomplete", lambda outcome: outcome.incomplete),
        Column("ranked_by", lambda outcome: goal if outcome.ranking else None),
        Column("version", lambda outcome: outcome.attempt.version if outcome.attempt else None),
        Column("packages", lambda outcome: outcome.attempt.packages if outcome.attempt else None),
    ]


def _filled(rows: Iterable[Mapping[str, Value]]) -> list[str]:
    """The names that have a value in some row, in the order of the fullest."""
    shapes = {tuple(name for name, value in row.items() if value is not None): None for row in rows}
    return list({name: None for shape in sorted(shapes, key=len, reverse=True) for name in shape})


def _named_apart(columns: Iterable[Column], taken: set[str], mark: str) -> list[Column]:
    renamed = []
    for column in columns:
        name = column.name
        while name in taken:
            name += mark
        taken.add(name)
        renamed.append(replace(column, name=name))
    return renamed


def _parameter(name: str, outcome: Outcome) -> Value:
    value = outcome.trial.params.get(name)
    return as_typed(value) if isinstance(value, str) else value


def _note(name: str, outcome: Outcome) -> Value:
    return outcome.trial.notes.get(name)


def _metric(name: str, outcome: Outcome) -> Value:
    return outcome.attempt.metrics.get(name) if outcome.attempt else None


def _usage(name: str, outcome: Outcome) -> Value:
    usage = outcome.attempt and outcome.attempt.usage
    amount: float | None = round(getattr(usage, name), 3) if usage else None
    return amount
