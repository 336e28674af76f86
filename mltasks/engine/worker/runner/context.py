"""The `trial` argument of a trainer."""

from __future__ import annotations

import csv
import math
from dataclasses import dataclass, field
from pathlib import Path

from .channel import Channel
from .metrics import Metrics, plain_metrics


class StopTrial(BaseException):
    """Raised by `report` to end a trial early. Not an Exception, so trainers let it through."""


@dataclass
class TrialContext:
    dir: Path  # Files written here come back to the run folder.
    seed: int
    gpus: float
    data: Path | None  # The built-in trainer's prepared dataset.
    cache: Path  # Shared by the trials of one node.
    checkpoint: Path  # A file written here is in place when a retry starts, on any node.
    _judge: Channel | None
    inputs: dict[str, Path] = field(default_factory=dict)  # In a flow: each needed step's outputs.
    notices: dict[str, None] = field(default_factory=dict)  # For the user, each once.
    _columns: dict[str, None] = field(default_factory=dict)
    _curve: list[Metrics] = field(default_factory=list)

    def report(self, epoch: float | None = None, /, **metrics: object) -> None:
        """Add a point to the trial's curve. With early stopping on, this may end the trial."""
        named = metrics.pop("epoch", None)
        point = plain_metrics({"epoch": named if epoch is None else epoch, **metrics}, self.notices)
        number = point.get("epoch")
        if not (isinstance(number, (int, float)) and math.isfinite(number)):
            raise TypeError(f"trial.report needs the epoch's number first, not {number!r}")
        self.add_to_curve(point)
        if self._judge:
            self._judge.send(point=point)
            if self._judge.receive()["stop"]:
                raise StopTrial

    @property
    def last_report(self) -> Metrics:
        return self._curve[-1] if self._curve else {}

    def add_to_curve(self, point: Metrics) -> None:
        """As `report`, but it never ends the trial."""
        self._curve.append(point)
        widened = not point.keys() <= self._columns.keys()
        self._columns.update(dict.fromkeys(point))
        path = self.dir / "curve.csv"
        with path.open("w" if widened else "a", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, self._columns)
            if widened:
                writer.writeheader()
            writer.writerows(self._curve if widened else [point])
