"""The columns of the results, in the groups that each file arranges in its own way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from mltasks.goal import Goal
from mltasks.plan import Value, is_seed
from mltasks.planning.user_code.paths import as_typed
from mltasks.record import Record
from mltasks.results.trade_off import front_in
from mltasks.results.trial_results import TrialResult
from mltasks.sheets.grid.result_columns import INPUT_MARK, LEADING, RANKING, USAGE

_METRIC_MARK = " (metric)"
_OWN_MARK = " (rayrig)"
# The built-in trainer's plain words on how a model did against the baselines.
_VERDICT = "verdict"


@dataclass(frozen=True)
class ResultColumn:
    name: str
    value: Callable[[TrialResult], Value]
    measured: bool = False  # Whether it may be shown rounded.
    parameter: bool = False  # Whether it has to read back as the same value.


@dataclass(frozen=True)
class ResultColumns:
    leading: dict[str, ResultColumn]
    inputs: list[ResultColumn]
    ranking: ResultColumn
    metrics: list[ResultColumn]  # The one that ranks comes first.
    ranked_by: ResultColumn
    provenance: list[ResultColumn]  # What each trial ran with.
    usage: list[ResultColumn]

    @property
    def all(self) -> list[ResultColumn]:
        results = [self.ranking, *self.metrics, self.ranked_by, *self.provenance, *self.usage]
        return [*self.leading.values(), *self.inputs, *results]


def columns_of(record: Record, results: Sequence[TrialResult]) -> ResultColumns:
    taken = {*LEADING, RANKING, *USAGE}
    inputs = _named_apart(_inputs(results), taken, INPUT_MARK)
    metrics = _named_apart(_metrics(record, results), taken, _METRIC_MARK)
    incomplete, ranked_by, *provenance = _named_apart(_renamable(record), taken, _OWN_MARK)
    if any(result.spread for result in results):
        metrics.insert(4, incomplete)  # After the metric, and its mean, spread and seeds.
    provenance[:0] = _named_apart(_front(record), taken, _OWN_MARK)
    warmup = _named_apart([*_warmup(results), *_inherited(results)], taken, _OWN_MARK)
    return ResultColumns(
        leading={name: ResultColumn(name, _LEADING[name], name == "seconds") for name in LEADING},
        inputs=inputs,
        ranking=ResultColumn(RANKING, lambda result: result.ranking),
        metrics=metrics,
        ranked_by=ranked_by,
        provenance=provenance,
        usage=warmup + [ResultColumn(name, partial(_usage, name), measured=True) for name in USAGE],
    )


def goal_cell(goal: Goal | None) -> str | None:
    return f"{goal}{' (direction assumed)' if goal.is_assumed else ''}" if goal else None


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def _seconds(result: TrialResult) -> Value:
    seconds = result.attempt.trial_seconds if result.attempt else None
    return seconds and round(seconds, 3)


_LEADING: dict[str, Callable[[TrialResult], Value]] = {
    "trial": lambda result: result.trial.id,
    "row": lambda result: result.trial.row,
    "status": lambda result: result.status,
    "node": lambda result: result.attempt.node if result.attempt else None,
    "started": lambda result: timestamp(result.attempt.started) if result.attempt else None,
    "finished": lambda result: timestamp(result.attempt.finished) if result.attempt else None,
    "seconds": _seconds,
    "attempts": lambda result: result.attempts,
    "error": lambda result: result.attempt.error if result.attempt else None,
}


def _inputs(results: Sequence[TrialResult]) -> list[ResultColumn]:
    params = _filled(result.trial.params for result in results)
    columns = [ResultColumn(name, partial(_parameter, name), parameter=True) for name in params]
    seeds = [name for name in params if is_seed(name)]
    if seeds or any(result.trial.seed for result in results):
        # Repeats have seeds that no cell gave.
        seed = ResultColumn(seeds[0] if seeds else "seed", lambda result: result.trial.seed)
        columns = [*(column for column in columns if column.name != seed.name), seed]
    notes = _filled(result.trial.notes for result in results)
    return columns + [ResultColumn(name, partial(_note, name)) for name in notes]


def _metrics(record: Record, results: Sequence[TrialResult]) -> list[ResultColumn]:
    goal = record.goal.metric if record.goal else None
    names = sorted(
        _filled(result.metrics for result in results),
        key=lambda name: (name != goal, name != _VERDICT),
    )
    columns = [ResultColumn(name, partial(_metric, name), measured=True) for name in names]
    if any(result.spread for result in results):
        columns[1:1] = [
            ResultColumn(
                f"{goal}_mean", lambda o: o.spread.mean if o.spread else None, measured=True
            ),
            ResultColumn(
                f"{goal}_std", lambda o: o.spread.deviation if o.spread else None, measured=True
            ),
            ResultColumn("seeds", lambda o: o.spread.count if o.spread else None),
        ]
    return columns


def _renamable(record: Record) -> list[ResultColumn]:
    """The columns that are renamed if the user has one of the same name, such as `version`."""
    goal = goal_cell(record.goal)
    return [
        ResultColumn("incomplete", lambda result: result.incomplete),
        ResultColumn("ranked_by", lambda result: goal if result.ranking else None),
        ResultColumn("version", lambda result: result.attempt.version if result.attempt else None),
        ResultColumn(
            "packages", lambda result: result.attempt.packages if result.attempt else None
        ),
    ]


def _front(record: Record) -> list[ResultColumn]:
    """With a second metric: whether a trial's combination is on the Pareto front of the two."""
    if record.second_goal is None:
        return []
    on_front = {trial.id for point in front_in(record) for trial in point.combination.trials}
    return [ResultColumn("pareto_front", lambda result: result.trial.id in on_front)]


def _warmup(results: Sequence[TrialResult]) -> list[ResultColumn]:
    """Where trials have one: the part of `seconds` that was warm-up, and its CPU time."""

    def amount(name: str, result: TrialResult) -> float | None:
        warmup = result.attempt and result.attempt.warmup
        return round(float(getattr(warmup, name)), 3) if warmup else None

    if not any(amount("seconds", result) for result in results):
        return []
    names = ("seconds", "cpu_seconds")
    return [ResultColumn(f"warmup_{name}", partial(amount, name), measured=True) for name in names]


def _inherited(results: Sequence[TrialResult]) -> list[ResultColumn]:
    """Where trials go on from shorter ones: how many of their epochs those have trained."""

    def epochs(result: TrialResult) -> int | None:
        return result.attempt.inherited.epochs if result.attempt else None

    return [ResultColumn("inherited_epochs", epochs)] if any(map(epochs, results)) else []


def _filled(rows: Iterable[Mapping[str, Value]]) -> list[str]:
    """The names that have a value in some row, in the order of the fullest."""
    shapes = {tuple(name for name, value in row.items() if value is not None): None for row in rows}
    return list({name: None for shape in sorted(shapes, key=len, reverse=True) for name in shape})


def _named_apart(columns: Iterable[ResultColumn], taken: set[str], mark: str) -> list[ResultColumn]:
    renamed = []
    for column in columns:
        name = column.name
        while name in taken:
            name += mark
        taken.add(name)
        renamed.append(replace(column, name=name))
    return renamed


def _parameter(name: str, result: TrialResult) -> Value:
    value = result.trial.params.get(name)
    return as_typed(value) if isinstance(value, str) else value


def _note(name: str, result: TrialResult) -> Value:
    return result.trial.notes.get(name)


def _metric(name: str, result: TrialResult) -> Value:
    return result.attempt.metrics.get(name) if result.attempt else None


def _usage(name: str, result: TrialResult) -> Value:
    usage = result.attempt and result.attempt.trial_usage
    amount: float | None = round(getattr(usage, name), 3) if usage else None
    return amount
