"""One trial of the built-in trainer, from a prepared trace to metrics and a saved model."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import numpy as np
import tensorflow as tf

from mltasks.antenna.cache import cached_arrays
from mltasks.antenna.dataset import Dataset
from mltasks.antenna.device import claim_device
from mltasks.antenna.encoding import Encoder
from mltasks.antenna.evaluation import Split, held_out_metrics, validation_metrics
from mltasks.antenna.examples import Examples
from mltasks.antenna.networks import EMBEDDING, build_network, with_activation
from mltasks.antenna.program import Program, program_for
from mltasks.antenna.progress import Checkpoint, Progress
from mltasks.antenna.saved import MODEL_FILE, ModelCard
from mltasks.antenna.settings import Settings
from mltasks.antenna.word2vec import cell_vectors
from mltasks.plan import Value


class Trial(Protocol):
    """What the trainer needs of the engine."""

    @property
    def dir(self) -> Path: ...
    @property
    def data(self) -> Path: ...
    @property
    def cache(self) -> Path: ...
    @property
    def checkpoint(self) -> Path: ...
    @property
    def gpus(self) -> float: ...
    def report(self, epoch: int, **metrics: float) -> None: ...


def train(params: Mapping[str, Value], trial: Trial) -> dict[str, Value]:
    """Train one model. Its metrics and its saved weights are those of its best epoch."""
    settings = Settings.from_params(params)
    device = claim_device(trial.gpus)
    dataset = Dataset.load(trial.data)
    split = Split.of(dataset, settings)
    encoder = Encoder.fit(dataset, settings, trial.cache)
    vocabulary = encoder.vocabulary
    training, validation, test = (
        encoder.encode(dataset, part.targets - 1, part.visible)
        for part in (split.training, split.validation, split.test)
    )
    with tf.device(device.address):
        network = build_network(settings, training, stock=True)
        if settings.word2vec:
            size, seed = settings.embed_dim, settings.seed
            vectors = cached_arrays(
                trial.cache,
                ("word2vec", dataset.digest(), size, seed),
                lambda: [cell_vectors(dataset, vocabulary, size, seed)],
            )
            network.get_layer(EMBEDDING).set_weights(vectors)
        program = program_for(settings, training, device.address)
        program.start(network, settings.lr)
        progress = _resume(program, trial)
        try:
            _fit(program, progress, settings, training, validation, trial)
        finally:  # The engine stops a trial early by raising from `report`.
            if progress.best_weights:
                network.set_weights(progress.best_weights)
                with_activation(network, settings.activation).save(trial.dir / MODEL_FILE)
                ModelCard(dict(params), vocabulary).write(trial.dir / MODEL_FILE)
        program.network.set_weights(progress.best_weights)
        hits = program.rank(validation).outputs == validation.labels[:, None]
        metrics = validation_metrics(dataset, split.validation.targets, hits)
        if len(test):
            hits = program.rank(test).outputs == test.labels[:, None]
            metrics |= held_out_metrics(dataset, split, hits)
    return {
        **metrics,
        **progress.curve[progress.best_epoch - 1],
        "best_epoch": progress.best_epoch,
        "epochs_run": len(progress.curve),
        "device": device.name,
    }


def _resume(program: Program, trial: Trial) -> Progress:
    saved = Checkpoint(trial.checkpoint).load()
    if saved is None:
        return Progress()
    progress, state = saved
    program.restore(state)
    return progress


def _fit(
    program: Program,
    progress: Progress,
    settings: Settings,
    training: Examples,
    validation: Examples,
    trial: Trial,
) -> None:
    for epoch, metrics in enumerate(progress.curve, start=1):
        trial.report(epoch, **metrics)
    checkpoint = Checkpoint(trial.checkpoint)
    learnable = np.flatnonzero(training.labels >= 0)
    while not progress.is_finished(settings.epochs, settings.patience):
        epoch = len(progress.curve) + 1
        order = np.random.default_rng([settings.seed, epoch]).permutation(learnable)
        loss = program.train(training, order)
        ranking = program.rank(validation)
        if not (math.isfinite(loss) and np.isfinite(ranking.probabilities).all()):
            raise FloatingPointError(f"training diverged in epoch {epoch}. Lower lr.")
        known = validation.labels >= 0
        metrics = {
            "loss": loss,
            "val_loss": float(ranking.losses[known].mean()) if known.any() else math.nan,
            "val_accuracy": float(np.mean(ranking.outputs[:, 0] == validation.labels)),
        }
        progress.add(metrics, program.network.get_weights)
        checkpoint.save_if_due(progress, program.state)
        trial.report(epoch, **metrics)
