"""What an axis covers, and whether it is logarithmic, so that diverged trials cannot flatten it.

A chart draws the values that are off its scale at the edge, with a mark. Only the worse end is
ever cut. static/scales.js does the same for the trials that the reader has filtered.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mltasks.goal import Direction
from mltasks.results.divergence import without_diverged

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
        return _covering(list(filter(math.isfinite, values)))
    kept = without_diverged(values, direction)
    places = list(map(math.log10, kept)) if _is_log(kept) else kept
    return _covering(kept[: _count_near(places, 0)])


def bar_scale(values: Iterable[float], direction: Direction) -> Scale:
    """Linear, and with zero."""
    kept = without_diverged(values, direction)
    shown = [0, *kept[: _count_near(kept, abs(kept[0]) if kept else 0)]]
    return Scale(min(shown), max(shown))


def curve_scale(curves: Sequence[Sequence[float]], direction: Direction) -> Scale:
    """It covers the curves that do not end diverged. Those that do run off the chart."""
    ends = (curve[-1] for curve in curves if len(curve))
    sound_ends = set(without_diverged(ends, direction))
    sound = [curve for curve in curves if len(curve) and curve[-1] in sound_ends] or curves
    points = (value for curve in sound for value in curve)
    return _covering(without_diverged(points, direction))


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
