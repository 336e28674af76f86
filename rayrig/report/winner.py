"""The best trial, and what it has to beat."""

from collections.abc import Sequence
from dataclasses import dataclass

from rayrig.report.run import Entry, Run

# The built-in trainer scores these on the windows that give its `val_accuracy`.
_BASELINES = {"repeat_last": "Repeat last", "markov": "Markov", "markov_online": "Online Markov"}
_BARS = 6


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    trial: str | None = None  # None for a baseline.


@dataclass(frozen=True)
class Winner:
    entry: Entry
    value: float
    baselines: Sequence[Bar]  # Best first.
    bars: Sequence[Bar]  # The leading trials, then the baselines.

    @property
    def lead(self) -> float | None:
        """Over the best baseline."""
        return self.value - self.baselines[0].value if self.baselines else None


def find_winner(run: Run) -> Winner | None:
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
        Bar(entry.label, run.result(entry), entry.trial.id)
        for entry in run.ranked[: _BARS - len(baselines)]
    ]
    return Winner(best, run.result(best), baselines, leaders + baselines)
