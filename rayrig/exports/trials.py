"""Read the finished trials of a run folder, for any export."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mltasks.plan import Trial
from mltasks.record import Attempt, Record
from rayrig.report.run_view import RunView
from rayrig.report.trial_files import read_columns


@dataclass(frozen=True)
class FinishedTrial:
    """A trial that has ended."""

    trial: Trial
    attempt: Attempt
    files: Path
    results: Mapping[str, float]  # Its metrics that are numbers.

    @property
    def name(self) -> str:
        return f"row-{self.trial.row}-{self.trial.id}"

    @property
    def has_curve(self) -> bool:
        return (self.files / "curve.csv").exists()

    @property
    def curve(self) -> Iterator[tuple[str, int, float]]:
        """Metric, epoch and value."""
        columns = read_columns(self.files / "curve.csv")
        epochs = columns.pop("epoch", [])
        return (
            (metric, int(epoch), value)
            for metric, values in columns.items()
            for epoch, value in zip(epochs, values, strict=True)
            if not math.isnan(epoch + value)
        )


def finished_trials(folder: Path, record: Record) -> Iterator[FinishedTrial]:
    for view in RunView.of(record).trials:
        if view.latest and view.status not in ("pending", "running"):
            results = {k: float(v) for k, v in view.metrics.items() if isinstance(v, int | float)}
            yield FinishedTrial(view.trial, view.latest, folder / "trials" / view.trial.id, results)
