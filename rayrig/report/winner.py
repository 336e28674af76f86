"""The best combination, with the runners-up and the baselines to compare it with."""

from collections.abc import Sequence
from dataclasses import dataclass

from mltasks.goal import Goal
from mltasks.results.combinations import Combination
from mltasks.results.lead import Lead, lead_of
from rayrig.report.run_view import RunView, TrialView

# For some of the built-in trainer's metrics: those that give its baselines' on the same windows.
_BASELINES = {
    "val_accuracy": {
        "repeat_last": "Repeat last",
        "markov": "Markov",
        "markov_online": "Online Markov",
    },
    **{
        f"val_{name}": {f"baseline_{name}": "Repeat last or Markov"}
        for name in ("move_accuracy", "handover_accuracy", "log_loss")
    },
}
_BARS = 6


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    trial: str | None = None  # None for a baseline.


@dataclass(frozen=True)
class Gap:
    """Where the bar of a combination would stand, had any of its trials given a number."""

    trial: str


@dataclass(frozen=True)
class Winner:
    goal: Goal
    view: TrialView  # Its best seed.
    combination: Combination
    among: int  # The ranked combinations.
    over_next: Lead | None  # None if no other is ranked.
    baselines: Sequence[Bar]  # Best first.
    bars: Sequence[Bar | Gap]  # The leading combinations, then the baselines.

    @property
    def value(self) -> float:
        assert self.combination.spread
        return self.combination.spread.mean

    @property
    def lead(self) -> float | None:
        """Over the best baseline. It is negative if that is better."""
        if not self.baselines:
            return None
        difference = self.value - self.baselines[0].value
        return difference if self.goal.direction == "max" else -difference


def find_winner(run: RunView) -> Winner | None:
    if not run.goal or not run.ranked:
        return None
    best = run.ranked[0]
    baselines = [
        Bar(label, value)
        for name, label in _BASELINES.get(run.goal.metric, {}).items()
        if isinstance(value := best.metrics.get(name), int | float)
    ]
    baselines.sort(key=lambda bar: -bar.value)
    shown = [each for each in run.combinations if each.rank or each.has_faults]
    leaders = [
        Bar(each.label, each.spread.mean, each.best.id) if each.spread else Gap(each.best.id)
        for each in shown[: _BARS - len(baselines)]
    ]
    first, *others = run.ranking
    lead = lead_of(first, others[0], run.goal) if others else None
    return Winner(run.goal, best, first, len(run.ranking), lead, baselines, [*leaders, *baselines])
