"""What every export takes from a run folder."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mltasks.plan import Trial
from mltasks.record import Attempt, Record
from rayrig.report.artifacts import read_columns
from rayrig.report.run import Run


@dataclass(frozen=True)
class Finished:
    """A trial that has ended."""

    trial: Trial
    attempt: Attempt
    files: Path
    results: Mapping[str, float]  # Its metrics that are numbers.
    curve: Sequence[tuple[str, int, float]]  # Metric, epoch and value.

    @property
    def name(self) -> str:
        return f"row-{self.trial.row}-{self.trial.id}"


def finished_trials(folder: Path, record: Record) -> Iterator[Finished]:
    for entry in Run.of(record).entries:
        if entry.latest and entry.status not in ("pending", "running"):
            files = folder / "trials" / entry.trial.id
            columns = read_columns(files / "curve.csv")
            epochs = columns.pop("epoch", [])
            curve = [
                (metric, int(epoch), value)
                for metric, values in columns.items()
                for epoch, value in zip(epochs, values, strict=True)
                if not math.isnan(epoch + value)
            ]
            results = {k: float(v) for k, v in entry.metrics.items() if isinstance(v, int | float)}
            yield Finished(entry.trial, entry.latest, files, results, curve)
