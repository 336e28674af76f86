"""Which metric ranks the combinations, and which way."""

import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from mltasks.direction import Direction, direction_of
from mltasks.plan import Value
from rayrig_common.errors import InputError

_USUAL = ("val_accuracy", "val_acc", "accuracy", "score", "val_loss", "loss", "throughput")


@dataclass(frozen=True)
class Goal:
    """A metric and its direction. The journal stores this type, so a new field needs a default."""

    metric: str
    direction: Direction
    stated: bool = field(default=False, compare=False)  # The user wrote `:max` or `:min`.

    @classmethod
    def parse(cls, text: str) -> "Goal":
        """Read `NAME`, `NAME:max` or `NAME:min`. A bare name gives its own direction."""
        name, colon, direction = text.strip().rpartition(":")
        if not colon and direction:
            return cls._named(direction)
        if name and direction.lower() in ("max", "min"):
            return cls(name, "max" if direction.lower() == "max" else "min", stated=True)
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
        return cls(metric, direction_of(metric)[0])

    def __str__(self) -> str:
        """As `--metric` takes it."""
        return f"{self.metric}:{self.direction}"

    @property
    def is_assumed(self) -> bool:
        """Whether the direction comes neither from the user nor from the name."""
        return not self.stated and direction_of(self.metric) != (self.direction, True)

    @property
    def way(self) -> str:
        """The direction in words, which stand beside every best."""
        word = "higher" if self.direction == "max" else "lower"
        return f"{word} is {'assumed to be ' if self.is_assumed else ''}better"

    def warning(self, *, in_flow: bool = False) -> str | None:
        """What to tell the user if the direction is assumed."""
        if not self.is_assumed:
            return None
        option = "the step's metric:" if in_flow else "--metric"
        lowest, highest = (shlex.quote(f"{self.metric}:{way}") for way in ("min", "max"))
        return (
            f'No direction was given for "{self.metric}", so {self.way}. If that is wrong, the '
            f"best is the worst. Say which way with {option} {lowest} or {highest}."
        )

    def value(self, metrics: Mapping[str, Value]) -> float | None:
        """None where the metric is missing, text, NaN or infinite."""
        value = metrics.get(self.metric)
        is_finite = isinstance(value, int | float) and abs(value) <= sys.float_info.max
        return float(value or 0) if is_finite else None

    def score(self, metrics: Mapping[str, Value]) -> float | None:
        """The value, with its sign turned so that higher is better."""
        value = self.value(metrics)
        return value if value is None or self.direction == "max" else -value
