"""The mean and spread of a figure over repeats."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from mltasks.ranking import mean_of


@dataclass(frozen=True, slots=True)
class Spread:
    count: int
    mean: float
    deviation: float | None  # The sample's standard deviation, which one value does not have.

    @classmethod
    def of(cls, figures: Iterable[float | None]) -> "Spread | None":
        """Of those that are known."""
        values = [value for value in figures if value is not None]
        if not values:
            return None
        count = len(values)
        mean = mean_of(values)
        if count == 1:
            return cls(1, mean, None)
        return cls(count, mean, math.dist(values, [mean] * count) / math.sqrt(count - 1))
