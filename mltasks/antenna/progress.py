"""How far a trial has come, and the checkpoint from which a retry goes on."""

import json
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

import numpy as np

from mltasks.antenna.examples import Array

_LEAST_GAIN = 0.001
_MOST_TIME_ON_CHECKPOINTS = 0.02


@dataclass
class Progress:
    """Each epoch's metrics, and the weights and validation hits of the best epoch."""

    curve: list[dict[str, float]] = field(default_factory=list)
    best_weights: list[Array] = field(default_factory=list)
    best_hits: Array = field(default_factory=lambda: np.empty(0))

    @property
    def best_epoch(self) -> int:
        """Counted from 1; of equals, the first."""
        return int(np.argmax([epoch["val_accuracy"] for epoch in self.curve])) + 1

    def add(self, metrics: dict[str, float], weights: list[Array], hits: Array) -> None:
        self.curve.append(metrics)
        if self.best_epoch == len(self.curve):
            self.best_weights, self.best_hits = weights, hits

    def is_finished(self, epochs: int, patience: int | None) -> bool:
        level, stalled = -1.0, 0
        for epoch in self.curve:
            if epoch["val_accuracy"] >= level + _LEAST_GAIN:
                level, stalled = epoch["val_accuracy"], 0
            else:
                stalled += 1
        out_of_patience = patience is not None and stalled >= max(patience, 1)
        return len(self.curve) >= epochs or out_of_patience


class Checkpoint:
    """One file with a trial's progress and its program's state."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._due = monotonic()

    def load(self) -> tuple[Progress, list[Array]] | None:
        """None if there is none, or if a power cut has torn it: the trial then starts over."""
        try:
            with self._path.open("rb") as file, np.load(file) as saved:
                best, state = (
                    [saved[name] for name in saved.files if name.startswith(kind)]
                    for kind in ("best", "state")
                )
                return Progress(json.loads(saved["curve"].item()), best, saved["hits"]), state
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def save_if_due(self, progress: Progress, state: Callable[[], Sequence[Array]]) -> None:
        """Save, unless epochs are so short that saving each would slow the trial down."""
        started = monotonic()
        if started < self._due:
            return
        arrays = {"curve": np.array(json.dumps(progress.curve)), "hits": progress.best_hits}
        arrays |= {f"best{number}": array for number, array in enumerate(progress.best_weights)}
        arrays |= {f"state{number}": array for number, array in enumerate(state())}
        unfinished = self._path.with_name(f"{self._path.name}.part")
        with unfinished.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        unfinished.replace(self._path)
        self._due = started + (monotonic() - started) / _MOST_TIME_ON_CHECKPOINTS
