"""What an axis covers, and whether it is logarithmic, so that diverged trials cannot flatten it.

A chart draws the values that are off its scale at the edge, with a mark. Only the worse end is
ever cut. static/scales.js does the same for the trials that the reader has filtered.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mltasks.goal import Direction

_DIVERGED = 1e3  # Times the size of a typical value.
_MOST_TYPICAL = 1e6  # Times the size of the best. It matters if most trials have diverged.
_OUTLYING = 10  # The better three quarters of the values get at least a tenth of the axis.
_LOG_SPAN = 100


@dataclass(frozen=True)
class Scale:
    low: float  # The least and the greatest value that are on it, without a margin.
    high: float
    is_log: bool = False

    def is_off(self, value: float) -> bool:
        return not self.low <= value <= self.high


def scale_of(values: Iterable[float], direction: Direction | None = None) -> Scale:
    """For dots. Without a direction, as for a parameter, it covers every finite value."""
    if direction is None:
        return _covering(_best_first(values, "min"))
    kept = _without_diverged(_best_first(values, direction), direction)
    places = list(map(math.log10, kept)) if _is_log(kept) else kept
    return _covering(kept[: _count_near(places, 0)])


def bar_scale(values: Iterable[float], direction: Direction) -> Scale:
    """Linear, and with zero."""
    kept = _without_diverged(_best_first(values, direction), direction)
    shown = [0, *kept[: _count_near(kept, abs(kept[0]) if kept else 0)]]
    return Scale(min(shown), max(shown))


def curve_scale(curves: Sequence[Sequence[float]], direction: Direction) -> Scale:
    """It covers the curves that do not end diverged. Those that do run off the chart."""
    ends = _best_first((curve[-1] for curve in curves if len(curve)), direction)
    sound_ends = set(_without_diverged(ends, direction))
    sound = [curve for curve in curves if len(curve) and curve[-1] in sound_ends] or curves
    points = _best_first((value for curve in sound for value in curve), direction)
    return _covering(_without_diverged(points, direction))


def _best_first(values: Iterable[float], direction: Direction) -> list[float]:
    return sorted(filter(math.isfinite, values), reverse=direction == "max")


def _without_diverged(values: Sequence[float], direction: Direction) -> list[float]:
    if not values:
        return []
    best = max(1, abs(values[0]))
    typical = min(max(best, abs(values[(len(values) - 1) // 2])), _MOST_TYPICAL * best)
    sign = 1 if direction == "min" else -1
    return [value for value in values if sign * value <= _DIVERGED * typical]


def _count_near(places: Sequence[float], least_reach: float) -> int:
    """How many of them, from the best on, are no outliers."""
    if not places:
        return 0
    reach = max(abs(places[math.ceil(0.75 * len(places)) - 1] - places[0]), least_reach)
    return sum(not reach or abs(place - places[0]) <= _OUTLYING * reach for place in places)


def _covering(values: Sequence[float]) -> Scale:
    return Scale(min(values, default=0), max(values, default=0), _is_log(values))


def _is_log(values: Sequence[float]) -> bool:
    """If they span decades, and lie no less evenly that way: 1 to 1,000 in steps of 1 do not."""
    distinct = sorted(set(values))
    if not distinct or distinct[0] <= 0 or distinct[-1] < _LOG_SPAN * distinct[0] * (1 - 1e-9):
        return False
    return _unevenness(list(map(math.log10, distinct))) <= _unevenness(distinct)


def _unevenness(places: Sequence[float]) -> float:
    span, steps = places[-1] - places[0], len(places) - 1
    return sum(abs((place - places[0]) / span - n / steps) for n, place in enumerate(places))
