"""The best combination, with the runners-up and the baselines to compare it with."""

from collections.abc import Sequence
from dataclasses import dataclass

from mltasks.results.combinations import Combination
from rayrig.report.run_view import RunView, TrialView

# The built-in trainer scores these on the windows that give its `val_accuracy`.
_BASELINES = {"repeat_last": "Repeat last", "markov": "Markov", "markov_online": "Online Markov"}
_BARS = 6


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    trial: str | None = None  # None for a baseline.
    incomplete: str | None = None


@dataclass(frozen=True)
class Winner:
    view: TrialView  # Its best seed.
    combination: Combination
    among: int  # The ranked combinations.
    baselines: Sequence[Bar]  # Best first.
    bars: Sequence[Bar]  # The leading combinations, then the baselines.

    @property
    def value(self) -> float:
        assert self.combination.spread
        return self.combination.spread.mean

    @property
    def lead(self) -> float | None:
        """Over the best baseline."""
        return self.value - self.baselines[0].value if self.baselines else None


def find_winner(run: RunView) -> Winner | None:
    if not run.goal or not run.ranked:
        return None
    best = run.ranked[0]
    baselines = [
        Bar(label, value)
        for name, label in _BASELINES.items()
        if run.goal.metric == "val_accuracy"
        and isinstance(value := best.metrics.get(name), int | float)
    ]
    baselines.sort(key=lambda bar: -bar.value)
    leaders = [
        Bar(each.label, each.spread.mean, each.best.id, each.incomplete)
        for each in run.ranking[: _BARS - len(baselines)]
        if each.spread
    ]
    return Winner(best, best.combination, len(run.ranking), baselines, leaders + baselines)
