"""Means and standard deviations with as many digits as their noise supports."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from mltasks.results.ranking import Spread

_PLAIN_DIGITS, _MOST_DIGITS = 4, 6  # Of a mean: without a deviation, and with a very small one.
_LEAST_PLAIN, _MOST_PLAIN = 1e-4, 1e9


@dataclass(frozen=True)
class Number:
    """(mean ± deviation) times ten to the exponent."""

    mean: str
    deviation: str | None = None
    exponent: int = 0


def column_of(spreads: Sequence[Spread | None]) -> list[Number | None]:
    """With the same decimal places, so that they line up. A diverged value does not set those."""
    places = _places([each for each in spreads if each])
    return [_number(each, places) if each else None for each in spreads]


def _places(spreads: Sequence[Spread]) -> int:
    """Two digits of the typical deviation."""
    plain = [each for each in spreads if _LEAST_PLAIN <= abs(each.mean) < _MOST_PLAIN]
    if not plain:
        return 0
    size = _magnitude(statistics.median_low(abs(each.mean) for each in plain))
    if deviations := [each.deviation for each in plain if each.deviation]:
        return max(
            0, min(1 - _magnitude(statistics.median_low(deviations)), _MOST_DIGITS - 1 - size)
        )
    return 0 if all(each.mean.is_integer() for each in plain) else max(0, _PLAIN_DIGITS - 1 - size)


def _number(spread: Spread, places: int) -> Number:
    mean, deviation = spread.mean, spread.deviation
    largest, exponent = max(abs(mean), deviation or 0.0), 0
    if largest and not _LEAST_PLAIN <= largest < _MOST_PLAIN:
        exponent, places = _magnitude(largest), 2
    elif largest and places:
        places = max(places, 1 - _magnitude(largest))  # Or a small value would read as zero.
    elif not largest.is_integer():
        places = max(0, 1 - _magnitude(largest))
    if deviation and not exponent:  # Seeds that nearly agree still differ.
        places = max(places, min(-_magnitude(deviation), places + 2))

    def text(value: float) -> str:
        # In two steps, since the power itself may be beyond what a float holds.
        scaled = value / 10.0 ** (exponent // 2) / 10.0 ** (exponent - exponent // 2)
        return f"{scaled:z.{places}f}"

    return Number(text(mean), None if deviation is None else text(deviation), exponent)


def _magnitude(number: float) -> int:
    """The power of ten of its first digit."""
    return math.floor(math.log10(number)) if number < math.inf else 0
