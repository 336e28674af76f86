"""The best trial, and what it has to beat."""

from collections.abc import Sequence
from dataclasses import dataclass

from mltasks.results.outcomes import combination_of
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
    value: float  # For repeats, their mean.
    among: int  # The ranked trials, of which repeats count once.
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
    rivals: dict[object, Bar] = {}
    for entry in run.ranked:
        key = combination_of(entry.trial) if entry.spread else entry.trial.id
        result = entry.spread.mean if entry.spread else run.result(entry)
        rivals.setdefault(key, Bar(entry.label, result, entry.trial.id))
    leaders = list(rivals.values())[: _BARS - len(baselines)]
    return Winner(best, leaders[0].value, len(rivals), baselines, leaders + baselines)
