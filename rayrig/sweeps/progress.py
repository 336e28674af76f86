"""How far a sweep or a flow has come."""

from collections.abc import Callable
from dataclasses import dataclass

from mltasks.goal import Direction, Goal
from mltasks.results.ranking import Ranked, Spread


@dataclass(frozen=True)
class Best:
    """The combination that leads."""

    trial: str  # Its best seed.
    row: int
    metric: str
    value: float  # The mean of its seeds.
    direction: Direction = "max"
    assumed: bool = False  # The direction comes neither from the user nor from the metric's name.
    seeds: int = 1  # That gave a number,
    planned_seeds: int = 1  # of so many.
    label: str = ""  # Its name and the parameters that vary, if it has any: "lr 0.01, adam".
    std: float | None = None  # The standard deviation of its seeds, if there are several.

    @classmethod
    def of(cls, ranked: Ranked, goal: Goal, label: str) -> "Best":
        spread = Spread.of(ranked.values)
        return cls(
            trial=ranked.best.id,
            row=ranked.best.row,
            metric=goal.metric,
            value=ranked.mean,
            direction=goal.direction,
            assumed=goal.is_assumed,
            seeds=len(ranked.values),
            planned_seeds=len(ranked.trials),
            label=label,
            std=spread.deviation if spread else None,
        )


@dataclass(frozen=True)
class RunningTrial:
    """Its epoch and metric are those of the last point of its curve, if it has one yet."""

    trial: str
    label: str  # Such as "lr 0.1, adam, seed 2", or "row 3" where nothing varies.
    node: str
    seconds: float
    epoch: float | None = None
    epochs: float | None = None  # That its row asks for.
    metric: str | None = None
    value: float | None = None


@dataclass(frozen=True)
class Progress:
    """Counts of a flow's steps, or of distinct trials: identical rows count once."""

    done: int
    failed: int
    stopped: int
    running: int
    pending: int
    best: Best | None
    seconds_left: float | None  # None without grounds for a guess.
    running_trials: tuple[RunningTrial, ...] = ()

    @property
    def finished(self) -> int:
        return self.done + self.failed + self.stopped

    @property
    def total(self) -> int:
        return self.finished + self.running + self.pending


OnProgress = Callable[[Progress], None]
