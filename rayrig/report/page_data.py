"""The data that the page's script draws from. static/data.js unpacks it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mltasks.plan import Value
from mltasks.record import Attempt
from mltasks.results.ranking import Ranked
from rayrig.report.run_files import RunFiles
from rayrig.report.run_view import RunView, TrialView

_IN_FULL = 50  # So many of the best trials, and of the first failures, share their room with none.


def trials_payload(files: RunFiles, run: RunView) -> dict[str, Any]:
    """A trial's row holds nothing that other trials' results move, so few rows change at a time."""
    trials = run.trials
    metrics = list(dict.fromkeys(name for view in trials for name in view.metrics))
    ended = [view for view in trials if view.status != "running"]
    failed = [view for view in trials if view.status == "failed"]
    in_full = {view.trial.id for view in [*ended[:_IN_FULL], *failed[:_IN_FULL]]}
    goal = run.goal.metric if run.goal else None
    number_of = {ranked.best.id: number for number, (ranked, _) in enumerate(run.combinations)}

    def trial(view: TrialView) -> dict[str, Any]:
        status = view.status
        sharers = len(run.running if status == "running" else trials)
        excerpt = files.excerpt(view, goal, 1 if view.trial.id in in_full else sharers)
        params, values = view.trial.params, view.metrics
        return {
            "label": view.label,
            "rows": view.rows,
            "status": status,
            "alone": view.trial.needs.alone,
            "params": [_exact(params.get(name)) for name in run.varied],
            "metrics": [_rounded(values.get(name)) for name in metrics],
            "curve": excerpt.curve,
            "log": excerpt.log,
            "error": excerpt.error,
        }

    shared = trials[0].trial.params if trials else {}
    order, table = [view.trial.id for view in trials], _packed(map(trial, trials))
    attempts = (attempt for period in run.periods for attempt in period.attempts)
    return {
        "varied": run.varied,
        "fixed": [(k, _exact(v)) for k, v in shared.items() if k not in [*run.varied, "name"]],
        "metrics": metrics,
        "combinations": _packed(_combination(ranked) for ranked, _ in run.combinations),
        "standings": {
            "ids": order,
            "ranks": [view.rank for view in trials],
            "combinations": [
                view.combination and number_of.get(view.combination.best.id) for view in trials
            ],
        },
        "trials": {"keys": table["keys"], "rows": dict(zip(order, table["rows"], strict=True))},
        "attempts": _packed(map(_attempt, attempts)),
    }


def _combination(ranked: Ranked) -> dict[str, Any]:
    return {
        "mean": _rounded(ranked.mean),
        "seeds": len(ranked.values),
        "planned": len(ranked.trials),
    }


def _attempt(attempt: Attempt) -> dict[str, Any]:
    usage = attempt.usage
    return {
        "trial": attempt.trial,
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
