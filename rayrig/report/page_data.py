"""The data that the page's script draws from. static/data.js unpacks it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mltasks.plan import Value
from mltasks.record import Attempt
from mltasks.results.combinations import Combination
from mltasks.results.cost import Cost
from rayrig.report.run_files import RunFiles
from rayrig.report.run_view import RunView, TrialView

_IN_FULL = 50  # So many of the best trials, and of the first failures, share their room with none.


def trials_payload(files: RunFiles, run: RunView) -> dict[str, Any]:
    """No row holds anything that others' results move, so few rows change at a time."""
    trials = run.trials
    metrics = list(dict.fromkeys(name for view in trials for name in view.metrics))
    ended = [view for view in trials if view.status != "running"]
    failed = [view for view in trials if view.status == "failed"]
    in_full = {view.trial.id for view in [*ended[:_IN_FULL], *failed[:_IN_FULL]]}
    goal = run.goal.metric if run.goal else None

    def trial(view: TrialView) -> dict[str, Any]:
        status = view.status
        sharers = len(run.running if status == "running" else trials)
        excerpt = files.excerpt(view, goal, 1 if view.trial.id in in_full else sharers)
        values = view.metrics
        return {
            "combination": view.combination.key,
            "seed": _exact(view.trial.seed),
            "lack": view.lack,
            "rows": view.rows,
            "status": status,
            "alone": view.trial.needs.alone,
            "metrics": [_rounded(values.get(name)) for name in metrics],
            "curve": excerpt.curve,
            "log": excerpt.log,
            "error": excerpt.error,
        }

    def combination(each: Combination) -> dict[str, Any]:
        params, spread = each.best.params, each.spread
        return {
            "label": each.label,
            "params": [_exact(params.get(name)) for name in run.varied],
            "mean": spread and _rounded(spread.mean),
            "deviation": spread and _rounded(spread.deviation),
            "lacks": each.lacks_in_words,
            **_cost(run.cost_of[each.key]),
        }

    shared = run.combinations[0].params if trials else {}
    order, keys = [view.trial.id for view in trials], [each.key for each in run.combinations]
    attempts = (attempt for period in run.periods for attempt in period.attempts)
    return {
        "varied": run.varied,
        "fixed": [(k, _exact(v)) for k, v in shared.items() if k not in run.varied],
        "metrics": metrics,
        "standings": {"ids": order, "ranks": [view.rank for view in trials]},
        "combinations": _keyed(keys, map(combination, run.combinations)),
        "trials": _keyed(order, map(trial, trials)),
        "attempts": _packed(map(_attempt, attempts)),
    }


def _cost(cost: Cost) -> dict[str, Any]:
    is_known = cost.unmeasured < cost.attempts
    return {
        "cpuSeconds": round(3600 * cost.training.cpu, 2) if is_known else None,
        "gpuSeconds": round(3600 * cost.training.gpu, 2),
        "unmeasured": cost.unmeasured,
    }


def _attempt(attempt: Attempt) -> dict[str, Any]:
    usage, seconds = attempt.trial_usage, (attempt.finished or attempt.started) - attempt.started
    busy, reserved = attempt.busy_cpu_seconds, attempt.cpus * seconds
    return {
        "trial": attempt.trial,
        "node": attempt.node,
        "slot": attempt.slot,
        "cpus": round(attempt.cpus, 3),
        "started": round(attempt.started, 3),
        "seconds": round(seconds, 3),
        "ending": attempt.ending or "running",
        "cpuSeconds": usage and round(usage.cpu_seconds, 2),
        "warmupSeconds": attempt.warmup and round(attempt.warmup.seconds, 2),
        "inheritedEpochs": attempt.inherited.epochs,
        "trialSeconds": round(seconds + attempt.inherited.seconds, 3),
        "efficiency": round(busy / reserved, 3) if busy is not None and reserved else None,
        "memoryMb": usage and round(usage.peak_memory_mb),
        "readMb": usage and round(usage.read_bytes / 2**20, 1),
        "writtenMb": usage and round(usage.written_bytes / 2**20, 1),
    }


def _packed(rows: Iterable[Mapping[str, Any]]) -> dict[str, Sequence[Any]]:
    """Rows with their keys written once, which halves a large page."""
    table = list(rows)
    return {"keys": list(table[0]) if table else [], "rows": [list(row.values()) for row in table]}


def _keyed(keys: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Packed rows that stay where they are when their order changes."""
    table = _packed(rows)
    return {"keys": table["keys"], "rows": dict(zip(keys, table["rows"], strict=True))}


def _exact(value: Value) -> Value:
    """As text where JavaScript's numbers, or JSON's, cannot hold it."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value


def _rounded(value: Value) -> Value:
    return _exact(float(f"{value:.6g}") if isinstance(value, float) else value)
