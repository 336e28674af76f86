"""W&B's distributions, each as a long list of values that are all equally likely."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate
from statistics import NormalDist

from mltasks.plan import Value
from mltasks.sheets.grid.cells import Choices
from mltasks.sheets.grid.notation import CellError
from mltasks.sheets.grid.ranges import Range
from rayrig_common.messages import quoted, suggestion

_POINTS = 1_000_000
_MOST_VALUES = 10**12
_Quantile = Callable[[float, float, float], float]  # Of its two settings, and a probability.


def _uniform(low: float, high: float, share: float) -> float:
    return low + (high - low) * share


def _normal(mu: float, sigma: float, share: float) -> float:
    return mu + sigma * NormalDist().inv_cdf(share)


def _log_uniform_values(low: float, high: float, share: float) -> float:
    return math.exp(_uniform(math.log(low), math.log(high), share))


# Without `_values`, min and max are exponents.
_QUANTILES: Mapping[str, _Quantile] = {
    "uniform": _uniform,
    "log_uniform": lambda low, high, share: math.exp(_uniform(low, high, share)),
    "log_uniform_values": _log_uniform_values,
    "normal": _normal,
    "log_normal": lambda mu, sigma, share: math.exp(_normal(mu, sigma, share)),
}
_NAMES = ("int_uniform", "inv_log_uniform_values", *_QUANTILES, *(f"q_{n}" for n in _QUANTILES))


@dataclass(frozen=True)
class Quantiles:
    """Far too many values to run all of them."""

    value_at: Callable[[float], Value]

    def __len__(self) -> int:
        return _POINTS

    def __getitem__(self, index: int) -> Value:
        return self.value_at((index + 0.5) / _POINTS)


def weighted(values: Sequence[Value], probabilities: Sequence[float]) -> Quantiles:
    if len(values) != len(probabilities) or min(probabilities) < 0 or not sum(probabilities) > 0:
        raise CellError("probabilities must have a number of 0 or more for each of the values.")
    ends = list(accumulate(probabilities))
    return Quantiles(lambda share: values[bisect_right(ends, share * ends[-1])])


def distribution(name: str | None, settings: Mapping[str, float], *, in_grid: bool) -> Choices:
    """Raises CellError. Without a name, the types of min and max decide, as they do for W&B."""
    is_whole = all(isinstance(number, int) for number in settings.values())
    name = name or ("int_uniform" if is_whole else "uniform")
    if name not in _NAMES:
        fix = suggestion(name, _NAMES)
        raise CellError(f"the distribution {quoted(name)} has no equivalent in rayrig. {fix}")
    first, second = _checked(name, settings)
    step = settings.get("q", 1)
    if name == "int_uniform" and not is_whole:
        raise CellError("int_uniform takes whole numbers. Correct them, or write uniform.")
    if name == "int_uniform":
        return _steps(first, 1, int(second - first) + 1)
    if name == "q_uniform" and in_grid:  # W&B's grid counts from min, and ends before max.
        span = _exact(second) - _exact(first)
        return _steps(first, step, max(1, math.ceil(span / _exact(step))))
    if in_grid:
        raise CellError(f"a grid cannot run all of {name}. List its values, or use method: random.")
    if name == "q_uniform":
        low, high = (round(_exact(end) / _exact(step)) for end in (first, second))
        return _steps(low * _exact(step), step, high - low + 1)
    quantile = _QUANTILES[name.removeprefix("q_").removeprefix("inv_")]

    def value_at(share: float) -> Value:
        value = quantile(first, second, share)
        if name.startswith("q_"):
            return type(step)(round(value / step) * _exact(step))
        short = float(f"{value:.6g}")  # Unless that is too coarse for so narrow a range.
        return short if abs(short - value) < spread / 1000 else value

    try:
        spread = quantile(first, second, 1 - 0.5 / _POINTS) - quantile(first, second, 0.5 / _POINTS)
    except OverflowError:
        raise CellError(
            f"{name} takes exponents, and these are too large. For plain bounds, write "
            "log_uniform_values."
        ) from None
    return Quantiles(value_at)


def _checked(name: str, settings: Mapping[str, float]) -> tuple[float, float]:
    """Its mean and spread, or its bounds."""
    keys = ["mu", "sigma"] if name.endswith("normal") else ["min", "max"]
    for key in settings.keys() - {*keys, *["q"] * name.startswith("q_")}:
        raise CellError(f"{name} takes no {key}. Remove it, or name another distribution.")
    given = {"mu": 0.0, "sigma": 1.0, "q": 1, **settings}
    if not given.keys() >= set(keys):
        raise CellError(f"{name} needs both min and max.")
    first, second = given[keys[0]], given[keys[1]]
    if given["q"] <= 0 or given["sigma"] < 0:
        raise CellError("q must be above 0, and sigma at least 0.")
    if "min" in keys and first > second:
        raise CellError("min is above max. Swap them.")
    if name.endswith("_values") and first <= 0:
        raise CellError(f"{name} needs a min above 0.")
    return first, second


def _steps(first: float | Decimal, step: float, count: int) -> Range:
    if count > _MOST_VALUES:
        raise CellError("the range has too many values. Narrow it.")
    return Range(_exact(first), _exact(first) + (count - 1) * _exact(step), count)


def _exact(number: float | Decimal) -> Decimal:
    return Decimal(str(number))
