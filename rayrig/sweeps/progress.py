"""How far a sweep or a flow has come."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Best:
    """The trial that leads."""

    trial: str
    row: int
    metric: str
    value: float


@dataclass(frozen=True)
class Progress:
    """Counts of a flow's steps, or of distinct trials: identical rows count once."""

    done: int
    failed: int
    stopped: int
    running: int
    pending: int
    best: Best | None
    seconds_left: float | None

    @property
    def finished(self) -> int:
        return self.done + self.failed + self.stopped

    @property
    def total(self) -> int:
        return self.finished + self.running + self.pending


OnProgress = Callable[[Progress], None]
