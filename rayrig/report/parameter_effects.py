"""How much each parameter affects the metric that ranks the trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mltasks.plan import Value
from rayrig.formatting import setting
from rayrig.report.run_view import RunView

_MOST_LEVELS, _RANGES, _MOST_PARAMETERS = 10, 5, 12


@dataclass(frozen=True)
class Effect:
    parameter: str
    levels: Sequence[str]  # Its values in order, or the tops of their ranges.
    level_of: Sequence[int]  # For each ranked trial, best first.
    explained: float | None  # The share of the metric's variance; None if each level has one trial.


def effects(run: RunView) -> list[Effect]:
    """The effects of the parameters that matter most, strongest first."""
    results = np.array([run.result(view) for view in run.ranked])
    found = []
    for name in run.varied:
        levels, level_of = _levels([view.trial.params.get(name) for view in run.ranked])
        if 1 < len(levels) <= 2 * _MOST_LEVELS:
            found.append(Effect(name, levels, level_of, _explained(results, np.array(level_of))))
    return sorted(found, key=lambda effect: -(effect.explained or 0))[:_MOST_PARAMETERS]


def _levels(values: Sequence[Value]) -> tuple[list[str], list[int]]:
    numbers = [value for value in values if type(value) in (int, float)]
    if len(set(numbers)) > _MOST_LEVELS and len(numbers) == len(values):
        array = np.array(numbers, dtype=float)
        if np.isfinite(array).all():
            # Ranges of equally many trials, as far as equal values allow.
            edges = np.unique(np.quantile(array, np.linspace(0, 1, _RANGES + 1)))
            _, level_of = np.unique(np.searchsorted(edges[1:-1], array), return_inverse=True)
            tops = (array[level_of == level].max() for level in range(level_of.max() + 1))
            return [f"≤{top:.3g}" for top in tops], level_of.tolist()
    ordered = sorted(
        values, key=lambda v: (0, v, "") if isinstance(v, int | float) else (1, 0, str(v))
    )
    position = {label: index for index, label in enumerate(dict.fromkeys(map(setting, ordered)))}
    return list(position), [position[setting(value)] for value in values]


def _explained(results: np.ndarray, level_of: np.ndarray) -> float | None:
    """Omega squared. Unlike the plain share, it gives no credit for merely having many levels."""
    sizes = np.bincount(level_of)
    if len(sizes) == len(results):
        return None
    centred = (results - results.mean()) / (np.ptp(results) or 1)
    total = float(np.sum(centred**2))
    between = float(np.sum(np.bincount(level_of, centred) ** 2 / sizes))
    noise = (total - between) / (len(results) - len(sizes))
    return max(0, (between - (len(sizes) - 1) * noise) / (total + noise)) if total else 0
