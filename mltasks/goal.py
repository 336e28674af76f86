"""Which metric ranks the trials, and which way."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from mltasks.errors import InputError
from mltasks.plan import Value

_USUAL = ("val_accuracy", "val_acc", "accuracy", "score", "val_loss", "loss", "throughput")
_LOWER_IS_BETTER = re.compile(
    r"loss|error|(?<![a-z])(err|r?mse|mae|mape|nll|perplexity|seconds|time|latency|cost)(?![a-z])"
)


@dataclass(frozen=True)
class Goal:
    """A metric and its direction."""

    metric: str
    direction: Literal["max", "min"]

    @classmethod
    def parse(cls, text: str) -> "Goal":
        """Read `NAME`, `NAME:max` or `NAME:min`. A bare name is minimised if it names a loss."""
        name, colon, direction = text.strip().rpartition(":")
        if not colon and direction:
            return cls._named(direction)
        if name and direction.lower() in ("max", "min"):
            return cls(name, "max" if direction.lower() == "max" else "min")
        raise InputError(f'--metric "{text}" is not understood. Write NAME, NAME:max or NAME:min.')

    @classmethod
    def guess(cls, metrics: Mapping[str, Value]) -> "Goal | None":
        """The likeliest goal for a trainer that returned these metrics."""
        numbers = [name for name, value in metrics.items() if type(value) in (int, float)]
        others = [name for name in numbers if name != "epoch"]
        candidates = [name for name in _USUAL if name in numbers] or others
        return cls._named(candidates[0]) if candidates else None

    @classmethod
    def _named(cls, metric: str) -> "Goal":
        return cls(metric, "min" if _LOWER_IS_BETTER.search(metric.lower()) else "max")

    def score(self, metrics: Mapping[str, Value]) -> float | None:
        """Higher is better. None where the metric is missing, text, NaN or infinite."""
        value = metrics.get(self.metric)
        if not isinstance(value, int | float) or not math.isfinite(value):
            return None
        return value if self.direction == "max" else -value
