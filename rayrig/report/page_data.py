"""The data that the page's script draws from. static/data.js unpacks it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mltasks.plan import Value
from mltasks.record import Attempt
from mltasks.results.ranking import Ranked
from rayrig.report.run_view import RunView, TrialView
from rayrig.report.trial_files import read_curve, read_log_tail

# Size budgets for all trials together, then for one trial. The best trials and the first failures
# always get the full budget of one trial.
_CURVE_NUMBERS, _LOG_BYTES = 300_000, 1_000_000
_MOST_CURVE_NUMBERS, _MOST_LOG_BYTES = 1_500, 6_000
_IN_FULL = 50


def trials_payload(folder: Path, run: RunView) -> dict[str, Any]:
    trials = run.trials
    metrics = list(dict.fromkeys(name for view in trials for name in view.metrics))
    failed = [view for view in trials if view.status == "failed"]
    in_full = {view.trial.id for view in [*trials[:_IN_FULL], *failed[:_IN_FULL]]}
    goal = run.goal.metric if run.goal else None
    number_of = {ranked.best.id: number for number, (ranked, _) in enumerate(run.combinations)}

    def trial(view: TrialView) -> dict[str, Any]:
        files = folder / "trials" / view.trial.id
        sharers = 1 if view.trial.id in in_full else len(trials)
        numbers = min(_CURVE_NUMBERS // sharers, _MOST_CURVE_NUMBERS)
        log_bytes = min(_LOG_BYTES // sharers, _MOST_LOG_BYTES)
        return {
            "id": view.trial.id,
            "label": view.label,
            "rows": view.rows,
            "status": view.status,
            "rank": view.rank,
            "combination": number_of.get(view.combination.best.id) if view.combination else None,
            "alone": view.trial.needs.alone,
            "params": [_exact(view.trial.params.get(name)) for name in run.varied],
            "metrics": [_rounded(view.metrics.get(name)) for name in metrics],
            "curve": read_curve(files / "curve.csv", numbers, goal),
            "log": read_log_tail(files / "log.txt", log_bytes),
            "error": ((view.latest and view.latest.error) or "")[: 2 * log_bytes],
        }

    shared = trials[0].trial.params if trials else {}
    index_of = {view.trial.id: index for index, view in enumerate(trials)}
    attempts = (attempt for period in run.periods for attempt in period.attempts)
    return {
        "varied": run.varied,
        "fixed": [(k, _exact(v)) for k, v in shared.items() if k not in [*run.varied, "name"]],
        "metrics": metrics,
        "combinations": _packed(_combination(ranked) for ranked, _ in run.combinations),
        "trials": _packed(map(trial, trials)),
        "attempts": _packed(_attempt(attempt, index_of[attempt.trial]) for attempt in attempts),
    }


def _combination(ranked: Ranked) -> dict[str, Any]:
    return {
        "mean": _rounded(ranked.mean),
        "seeds": len(ranked.values),
        "planned": len(ranked.trials),
    }


def _attempt(attempt: Attempt, trial: int) -> dict[str, Any]:
    usage = attempt.usage
    return {
        "trial": trial,
        "node": attempt.node,
        "slot": attempt.slot,
        "cpus": round(attempt.cpus, 3),
        "started": round(attempt.started, 3),
        "seconds": round((attempt.finished or attempt.started) - attempt.started, 3),
        "ending": attempt.ending or "running",
        "cpuSeconds": usage and round(usage.cpu_seconds, 2),
        "memoryMb": usage and round(usage.peak_memory_mb),
        "readMb": usage and round(usage.read_bytes / 2**20, 1),
        "writtenMb": usage and round(usage.written_bytes / 2**20, 1),
    }


def _packed(rows: Iterable[Mapping[str, Any]]) -> dict[str, Sequence[Any]]:
    """Rows with their keys written once, which halves a large page."""
    table = list(rows)
    return {"keys": list(table[0]) if table else [], "rows": [list(row.values()) for row in table]}


def _exact(value: Value) -> Value:
    """As text where JavaScript's numbers, or JSON's, cannot hold it."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value


def _rounded(value: Value) -> Value:
    return _exact(float(f"{value:.6g}") if isinstance(value, float) else value)
