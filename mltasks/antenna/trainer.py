"""One trial of the built-in trainer, from a prepared trace to metrics and a saved model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import keras
import tensorflow as tf

from mltasks.antenna.cache import cached_arrays
from mltasks.antenna.data.dataset import Dataset
from mltasks.antenna.device import claim_device
from mltasks.antenna.encoding import Encoder
from mltasks.antenna.evaluation import Split, held_out_metrics, validation_metrics
from mltasks.antenna.examples import Examples
from mltasks.antenna.fitting import Fitting
from mltasks.antenna.networks import EMBEDDING, build_network, with_activation
from mltasks.antenna.progress import Checkpoint
from mltasks.antenna.saved import MODEL_FILE, ModelCard
from mltasks.antenna.settings import Settings
from mltasks.antenna.training_loop import program_for
from mltasks.antenna.word2vec import cell_vectors
from mltasks.plan import Value


class Trial(Protocol):
    """What the trainer needs of the engine."""

    dir: Path
    data: Path
    cache: Path
    checkpoint: Path
    gpus: float

    def report(self, epoch: int, **metrics: float) -> None: ...


def train(params: Mapping[str, Value], trial: Trial) -> dict[str, Value]:
    """Train one model. Its metrics and its saved weights are those of its best epoch."""
    settings = Settings.from_params(params)
    device = claim_device(trial.gpus)
    dataset = Dataset.load(trial.data)
    split = Split.of(dataset, settings)
    encoder = Encoder.fit(dataset, settings, trial.cache)
    training, validation = (
        encoder.encode(dataset, part.targets - 1, part.visible)
        for part in (split.training, split.validation)
    )
    _log(f"{len(training):,} windows train and {len(validation):,} validate, on {device.name}")

    with tf.device(device.address):
        network = _untrained_network(encoder, dataset, training, trial.cache)
        program = program_for(settings, training, device.address)
        program.start(network, settings.lr)
        fitting = Fitting(program, settings, Checkpoint(trial.checkpoint))
        progress = fitting.progress
        try:
            for epoch, point in enumerate(fitting.epochs(training, validation), start=1):
                _log(f"epoch {epoch}:", *(f"{name} {value:.4f}" for name, value in point.items()))
                trial.report(epoch, **point)
        finally:  # The engine stops a trial early by raising from `report`.
            if progress.curve:
                network.set_weights(progress.best_weights)
                with_activation(network, settings.activation).save(trial.dir / MODEL_FILE)
                card = ModelCard(dict(params), encoder.vocabulary, dataset.offsets is not None)
                card.write(trial.dir / MODEL_FILE)

        metrics = validation_metrics(dataset, split, progress.best_hits)
        _log(f"best epoch {progress.best_epoch}: {metrics['verdict']}")
        if len(split.test.targets):
            program.network.set_weights(progress.best_weights)
            test = encoder.encode(dataset, split.test.targets - 1, split.test.visible)
            metrics |= held_out_metrics(dataset, split, program.ranker.score(test).hits)
    return {
        **metrics,
        **progress.curve[progress.best_epoch - 1],
        "best_epoch": progress.best_epoch,
        "epochs_run": len(progress.curve),
        "device": device.name,
    }


def _untrained_network(
    encoder: Encoder, dataset: Dataset, training: Examples, cache: Path
) -> keras.Model:
    settings = encoder.settings
    network = build_network(settings, training, stock=True)
    if settings.word2vec:
        size, seed = settings.embed_dim, settings.seed
        vectors = cached_arrays(
            cache,
            ("word2vec", dataset.digest(), size, seed),
            lambda: [cell_vectors(dataset, encoder.vocabulary, size, seed)],
        )
        network.get_layer(EMBEDDING).set_weights(vectors)
    return network


def _log(*words: str) -> None:
    print(*words, flush=True)  # noqa: T201 - standard output is the trial's log.
