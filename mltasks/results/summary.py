"""Time, throughput and resource use of the rows that run alone, over their repeats."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mltasks.plan import Value, is_seed
from mltasks.record import Attempt, Record
from mltasks.results.ranking import Spread
from mltasks.results.trial_results import combination_of

FIGURES: Mapping[str, Callable[[Attempt], Value]] = {
    "seconds": lambda attempt: attempt.finished and attempt.finished - attempt.started,
    "throughput": lambda attempt: attempt.metrics.get("throughput"),
    "cpu_seconds": lambda attempt: attempt.usage.cpu_seconds if attempt.usage else None,
    "peak_memory_mb": lambda attempt: attempt.usage.peak_memory_mb if attempt.usage else None,
}


@dataclass(frozen=True)
class CombinationSummary:
    """One combination of a row's values."""

    row: int
    params: Mapping[str, Value]
    runs: int  # That are done.
    figures: Mapping[str, Spread | None]


def summaries_of(record: Record) -> list[CombinationSummary]:
    latest, groups = record.latest(), defaultdict(list)
    for trial in record.plan.trials:
        if trial.needs.alone:
            groups[combination_of(trial)].append(trial)
    summaries = []
    for trials in groups.values():
        done = [a for trial in trials if (a := latest.get(trial.id)) and a.ending == "done"]
        params = {name: value for name, value in trials[0].params.items() if not is_seed(name)}
        figures = {name: Spread.of(map(_finite, map(of, done))) for name, of in FIGURES.items()}
        summaries.append(CombinationSummary(trials[0].row, params, len(done), figures))
    return summaries


def summary_table(summaries: Sequence[CombinationSummary]) -> list[list[Value]]:
    """With its header."""
    names = list(dict.fromkeys(name for summary in summaries for name in summary.params))
    figures = [f"{name}_{part}" for name in FIGURES for part in ("mean", "std")]
    table: list[list[Value]] = [["row", *names, "runs", *figures]]
    for summary in summaries:
        parts = ((s.mean, s.deviation) if s else (None, None) for s in summary.figures.values())
        values = [value and float(f"{value:.6g}") for pair in parts for value in pair]
        table.append([summary.row, *map(summary.params.get, names), summary.runs, *values])
    return table


def _finite(value: Value) -> float | None:
    return value if isinstance(value, int | float) and abs(value) < float("inf") else None
