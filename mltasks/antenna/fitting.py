"""Epoch after epoch, until the settings say to stop."""

import math
from collections.abc import Iterator

import numpy as np

from mltasks.antenna.examples import Examples
from mltasks.antenna.progress import Checkpoint, Progress
from mltasks.antenna.settings import Settings
from mltasks.antenna.training_loop import TrainingLoop


class Fitting:
    """Trains a program's network, going on from the checkpoint if there is one."""

    def __init__(self, program: TrainingLoop, settings: Settings, checkpoint: Checkpoint) -> None:
        self._program = program
        self._settings = settings
        self._checkpoint = checkpoint
        self.progress = Progress()
        if saved := checkpoint.load():
            self.progress, state = saved
            program.restore(state)

    def epochs(self, training: Examples, validation: Examples) -> Iterator[dict[str, float]]:
        """Each epoch's metrics, beginning with those of the epochs before the checkpoint."""
        settings, program, progress = self._settings, self._program, self.progress
        yield from progress.curve
        while not progress.is_finished(settings.epochs, settings.patience):
            epoch = len(progress.curve) + 1
            order = np.random.default_rng([settings.seed, epoch]).permutation(len(training))
            loss = program.train(training, order)
            weights = program.network.get_weights()
            if not (math.isfinite(loss) and all(np.isfinite(array).all() for array in weights)):
                other_fix = "" if settings.activation == "softmax" else ", or use softmax"
                raise FloatingPointError(
                    f"training diverged in epoch {epoch}. Lower lr{other_fix}."
                )
            score = program.ranker.score(validation)
            accuracy = float(score.hits[:, 0].mean())
            metrics = {"loss": loss, "val_loss": score.loss, "val_accuracy": accuracy}
            progress.add(metrics, weights, score.hits)
            self._checkpoint.save_if_due(progress, program.state)
            yield metrics
