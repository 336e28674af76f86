"""The `trial` argument of a trainer."""

from __future__ import annotations

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from .accounting import WarmupClock
from .channel import Channel
from .curve_file import CurveFile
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
    warmup_clock: WarmupClock = field(default_factory=WarmupClock)
    # These three are for the built-in trainer.
    lasting_cache: Path | None = None  # The node's cache that outlasts the sweep.
    is_continued: bool = False  # Whether a trial with more epochs waits for its last checkpoint.
    inherited: tuple[int, float, float] | None = None  # It sets this, as an attempt records it.
    curve: CurveFile = field(init=False)

    def __post_init__(self) -> None:
        self.curve = CurveFile(self.dir / "curve.csv")

    def report(self, epoch: float | None = None, /, **metrics: object) -> None:
        """Add a point to the trial's curve. With early stopping on, this may end the trial."""
        named = metrics.pop("epoch", None)
        point = plain_metrics({"epoch": named if epoch is None else epoch, **metrics}, self.notices)
        number = point.get("epoch")
        if not (isinstance(number, (int, float)) and math.isfinite(number)):
            raise TypeError(f"trial.report needs the epoch's number first, not {number!r}")
        self.curve.add(point)
        if self._judge:
            self._judge.send(point=point)
            if self._judge.receive()["stop"]:
                raise StopTrial

    def warmup(self) -> AbstractContextManager[None]:
        """A `with` block whose cost is shown apart, such as one that compiles or fills a cache."""
        return self.warmup_clock.running()

    @property
    def last_report(self) -> Metrics:
        return self.curve.points[-1] if self.curve.points else {}
