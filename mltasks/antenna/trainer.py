"""One trial of the built-in trainer, from a prepared dataset to metrics and a saved model."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

import keras
import numpy as np
import tensorflow as tf

from mltasks.antenna.cache import NodeCache
from mltasks.antenna.compiling import keep_programs, training_loop_for
from mltasks.antenna.data.dataset import Dataset
from mltasks.antenna.device import claim_device
from mltasks.antenna.encoder import Encoder, vocabulary_of
from mltasks.antenna.evaluation import held_out_metrics, validation_metrics
from mltasks.antenna.examples import Examples
from mltasks.antenna.fitting import Checkpoint, Fitting
from mltasks.antenna.networks import build_network, with_activation
from mltasks.antenna.saved_model import MODEL_FILE, ModelCard
from mltasks.antenna.scaling import set_scales
from mltasks.antenna.seeded_layers import EMBEDDING
from mltasks.antenna.settings import Settings
from mltasks.antenna.split import Split
from mltasks.antenna.word2vec import cell_vectors
from mltasks.plan import Value
from rayrig_common.file_cache import FileCache


class EngineContext(Protocol):
    """What the trainer needs of the engine."""

    dir: Path
    data: Path
    cache: Path
    lasting_cache: Path
    checkpoint: Path
    is_continued: bool
    inherited: tuple[int, float, float] | None
    gpus: float

    def report(self, epoch: int, **metrics: float) -> None: ...

    def warmup(self) -> AbstractContextManager[None]: ...


def train(params: Mapping[str, Value], trial: EngineContext) -> dict[str, Value]:
    """Train one model. Its metrics and its saved weights are those of its best epoch."""
    settings = Settings.from_params(params)
    # How long these take depends on what earlier trials have left compiled and cached.
    with trial.warmup():
        if not trial.gpus:  # What XLA saves for a GPU has never been tried.
            keep_programs()
        device = claim_device(trial.gpus)
        cache = NodeCache(trial.cache, FileCache(trial.lasting_cache))
        dataset = Dataset.load(trial.data)
        split = Split.of(dataset, settings)
        encoder = Encoder(dataset, settings, vocabulary_of(dataset, settings), cache)
        training, validation = map(encoder.encode, (split.training, split.validation))
        _log(f"{len(training):,} windows train and {len(validation):,} validate, on {device.name}")
        with tf.device(device.address):
            network = _untrained_network(encoder, training, cache)
            loop = training_loop_for(settings, training, device.address, cache)
            loop.start(network, settings.lr)

    with tf.device(device.address):
        fitting = Fitting(loop, settings, Checkpoint(trial.checkpoint))
        progress = fitting.progress
        if inherited := progress.inherited:
            _log(f"going on after epoch {inherited}, from a trial with fewer epochs")
            seconds, cpu_seconds = np.sum(progress.costs[:inherited], axis=0).round(4).tolist()
            trial.inherited = (inherited, seconds, cpu_seconds)
        try:
            for epoch, point in enumerate(fitting.epochs(training, validation), start=1):
                _log(f"epoch {epoch}:", *(f"{name} {value:.4f}" for name, value in point.items()))
                trial.report(epoch, **point)
        finally:  # The engine stops a trial early by raising from `report`.
            if progress.curve:
                network.set_weights(progress.best_weights)
                _save(network, params, encoder, trial.dir / MODEL_FILE)
        if trial.is_continued:
            fitting.hand_on()

        metrics = validation_metrics(dataset, split, progress.best_outcomes)
        _log(f"best epoch {progress.best_epoch}: {metrics['verdict']}")
        if len(split.test):
            loop.network.set_weights(progress.best_weights)
            with trial.warmup():
                test = encoder.encode(split.test)
            metrics |= held_out_metrics(dataset, split, loop.inference.score(test).outcomes)
    return {
        **metrics,
        **progress.curve[progress.best_epoch - 1],
        "best_epoch": progress.best_epoch,
        "epochs_run": len(progress.curve),
        "device": device.name,
    }


def _untrained_network(encoder: Encoder, training: Examples, cache: NodeCache) -> keras.Model:
    dataset, settings, vocabulary = encoder.dataset, encoder.settings, encoder.vocabulary
    network = build_network(settings, training, stock=True)
    set_scales(network, training)
    if settings.word2vec:
        size, seed = settings.embed_dim, settings.seed
        vectors = cache.array(
            ("word2vec", version("gensim"), dataset.digest(), len(vocabulary), size, seed),
            len(vocabulary) + 1,
            lambda: [cell_vectors(dataset, vocabulary, size, seed)],
        )
        network.get_layer(EMBEDDING).set_weights([vectors])
    return network


def _save(network: keras.Model, params: Mapping[str, Value], encoder: Encoder, file: Path) -> None:
    with_activation(network, encoder.settings.activation).save(file)
    dataset = encoder.dataset
    ModelCard(
        dict(params),
        encoder.vocabulary,
        offsets=dataset.offsets is not None,
        other_times=True,
        features=list(dataset.features),
    ).write(file)


def _log(*words: str) -> None:
    print(*words, flush=True)  # noqa: T201 - standard output is the trial's log.
