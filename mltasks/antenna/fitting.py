"""Train epoch after epoch: keep the best, stop early, and save checkpoints to go on from."""

import json
import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from time import monotonic, process_time

import numpy as np

from mltasks.antenna.data.dataset import Array
from mltasks.antenna.evaluation import Outcomes
from mltasks.antenna.examples import Examples
from mltasks.antenna.settings import Settings
from mltasks.antenna.training_loop import TrainingLoop
from rayrig_common.files import atomic_write

_LEAST_GAIN = 0.001
_MOST_TIME_ON_CHECKPOINTS = 0.02
_FIRST_CHECKPOINT_SECONDS = 5  # Less work than that is not worth saving and sending.


@dataclass
class FitProgress:
    """Each epoch's metrics and cost, and the weights and validation outcomes of the best epoch."""

    curve: list[dict[str, float]] = field(default_factory=list)
    best_weights: list[Array] = field(default_factory=list)
    best_outcomes: Outcomes = field(default_factory=lambda: Outcomes(*np.empty((3, 0))))
    costs: list[tuple[float, float]] = field(default_factory=list)  # Seconds, and CPU seconds.
    epochs: int = 0  # That the trial is to have.
    inherited: int = 0  # How many were trained by a shorter one.

    @property
    def best_epoch(self) -> int:
        """Counted from 1; of equals, the first."""
        return int(np.argmax([epoch["val_accuracy"] for epoch in self.curve])) + 1

    def add(self, metrics: dict[str, float], weights: list[Array], outcomes: Outcomes) -> None:
        self.curve.append(metrics)
        if self.best_epoch == len(self.curve):
            self.best_weights, self.best_outcomes = weights, outcomes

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
    """One file with a trial's progress and its training loop's state."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._due = monotonic() + _FIRST_CHECKPOINT_SECONDS

    def load(self) -> tuple[FitProgress, list[Array]] | None:
        """None if there is none, or if it is torn or of an older kind: the trial starts over."""
        try:
            with self._path.open("rb") as file, np.load(file) as saved:
                best, state = (
                    [saved[name] for name in saved.files if name.startswith(kind)]
                    for kind in ("best", "state")
                )
                notes = json.loads(saved["notes"].item())
                outcomes = Outcomes(*saved["outcomes"])
                return FitProgress(best_weights=best, best_outcomes=outcomes, **notes), state
        except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None

    def save_if_due(self, progress: FitProgress, state: Callable[[], Sequence[Array]]) -> None:
        """Save, unless epochs are so short that saving each would slow the trial down."""
        started = monotonic()
        if started >= self._due:
            self.save(progress, state())
            self._due = started + (monotonic() - started) / _MOST_TIME_ON_CHECKPOINTS

    def save(self, progress: FitProgress, state: Sequence[Array]) -> None:
        notes = {
            name: getattr(progress, name) for name in ("curve", "costs", "epochs", "inherited")
        }
        outcomes = np.array(astuple(progress.best_outcomes))
        arrays = {"notes": np.array(json.dumps(notes)), "outcomes": outcomes}
        arrays |= {f"best{number}": array for number, array in enumerate(progress.best_weights)}
        arrays |= {f"state{number}": array for number, array in enumerate(state)}
        with atomic_write(self._path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)


class Fitting:
    """Trains a loop's network, going on from the checkpoint if there is one."""

    def __init__(self, loop: TrainingLoop, settings: Settings, checkpoint: Checkpoint) -> None:
        self._loop = loop
        self._settings = settings
        self._checkpoint = checkpoint
        self.progress = FitProgress(epochs=settings.epochs)
        if saved := checkpoint.load():
            progress, state = saved
            if progress.epochs != settings.epochs:
                progress = replace(progress, epochs=settings.epochs, inherited=len(progress.curve))
            self.progress = progress
            loop.restore(state)

    def epochs(self, training: Examples, validation: Examples) -> Iterator[dict[str, float]]:
        """Each epoch's metrics, beginning with those of the epochs before the checkpoint."""
        settings, loop, progress = self._settings, self._loop, self.progress
        yield from progress.curve
        while not progress.is_finished(settings.epochs, settings.patience):
            epoch, began, cpu = len(progress.curve) + 1, monotonic(), process_time()
            order = np.random.default_rng([settings.seed, epoch]).permutation(len(training))
            loss = loop.train(training, order)
            weights = loop.network.get_weights()
            if not (math.isfinite(loss) and all(np.isfinite(array).all() for array in weights)):
                other_fix = "" if settings.activation == "softmax" else ", or use softmax"
                raise FloatingPointError(
                    f"training diverged in epoch {epoch}. Lower lr{other_fix}."
                )
            score = loop.inference.score(validation)
            metrics = {
                "loss": loss,
                "val_loss": score.loss,
                "val_accuracy": score.outcomes.accuracy,
            }
            progress.add(metrics, weights, score.outcomes)
            progress.costs.append((monotonic() - began, process_time() - cpu))
            if not progress.is_finished(settings.epochs, settings.patience):
                self._checkpoint.save_if_due(progress, loop.state)
            yield metrics

    def hand_on(self) -> None:
        """Leave a checkpoint for a trial that differs only in having more epochs."""
        self._checkpoint.save(self.progress, self._loop.state())
