"""Tell a result that has diverged, such as a loss of 1.7e94, from one that is merely poor."""

import math
from collections.abc import Iterable

from mltasks.goal import Direction

_DIVERGED = 1e3  # Times the size of a typical value, which is taken to be at least 1.
_MOST_TYPICAL = 1e6  # Times the size of the best. It matters if most trials have diverged.


def without_diverged(values: Iterable[float], direction: Direction) -> list[float]:
    """Best first, and only those that are finite. Only the worse end loses any."""
    ordered = sorted(filter(math.isfinite, values), reverse=direction == "max")
    if not ordered:
        return []
    best = max(1, abs(ordered[0]))
    typical = min(max(best, abs(ordered[(len(ordered) - 1) // 2])), _MOST_TYPICAL * best)
    sign = 1 if direction == "min" else -1
    return [value for value in ordered if sign * value <= _DIVERGED * typical]
