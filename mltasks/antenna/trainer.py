"""One trial of the built-in trainer, from a prepared dataset to metrics and a saved model."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import keras
import numpy as np
import tensorflow as tf

from mltasks.antenna.cache import cached_arrays
from mltasks.antenna.data.dataset import Array, Dataset
from mltasks.antenna.evaluation import Split, held_out_metrics, validation_metrics
from mltasks.antenna.examples import Encoder, Examples
from mltasks.antenna.fitting import Checkpoint, Fitting
from mltasks.antenna.networks import EMBEDDING, build_network, with_activation
from mltasks.antenna.saved_model import MODEL_FILE, ModelCard
from mltasks.antenna.settings import Settings
from mltasks.antenna.training_loop import training_loop_for
from mltasks.plan import Value


class EngineContext(Protocol):
    """What the trainer needs of the engine."""

    dir: Path
    data: Path
    cache: Path
    checkpoint: Path
    gpus: float

    def report(self, epoch: int, **metrics: float) -> None: ...

    def warmup(self) -> AbstractContextManager[None]: ...


def train(params: Mapping[str, Value], trial: EngineContext) -> dict[str, Value]:
    """Train one model. Its metrics and its saved weights are those of its best epoch."""
    settings = Settings.from_params(params)
    # How long these take depends on what earlier trials have left compiled and cached.
    with trial.warmup():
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
            loop = training_loop_for(settings, training, device.address)
            loop.start(network, settings.lr)

    with tf.device(device.address):
        fitting = Fitting(loop, settings, Checkpoint(trial.checkpoint))
        progress = fitting.progress
        try:
            for epoch, point in enumerate(fitting.epochs(training, validation), start=1):
                _log(f"epoch {epoch}:", *(f"{name} {value:.4f}" for name, value in point.items()))
                trial.report(epoch, **point)
        finally:  # The engine stops a trial early by raising from `report`.
            if progress.curve:
                network.set_weights(progress.best_weights)
                with_activation(network, settings.activation).save(trial.dir / MODEL_FILE)
                has_offsets = dataset.offsets is not None
                card = ModelCard(dict(params), encoder.vocabulary, has_offsets, other_times=True)
                card.write(trial.dir / MODEL_FILE)

        metrics = validation_metrics(dataset, split, progress.best_hits)
        _log(f"best epoch {progress.best_epoch}: {metrics['verdict']}")
        if len(split.test.targets):
            loop.network.set_weights(progress.best_weights)
            with trial.warmup():
                test = encoder.encode(dataset, split.test.targets - 1, split.test.visible)
            metrics |= held_out_metrics(dataset, split, loop.inference.score(test).hits)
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


def cell_vectors(dataset: Dataset, vocabulary: Sequence[str], size: int, seed: int) -> Array:
    """Skip-gram vectors from the training part, with a last row of zeros for unknown cells."""
    from gensim.models.word2vec import MAX_WORDS_IN_BATCH, Word2Vec

    rows = np.flatnonzero(dataset.training)
    # A sentence starts with each user, and wherever gensim would silently cut a longer one off.
    starts = np.flatnonzero(dataset.positions[rows] % MAX_WORDS_IN_BATCH == 0)
    sentences = [
        [dataset.cell_names[cell] for cell in cells]
        for cells in np.split(dataset.cells[rows], starts[1:])
    ]
    # More workers than one would make the result depend on their timing.
    model = Word2Vec(sentences, vector_size=size, sg=1, window=1, min_count=1, workers=1, seed=seed)
    return np.vstack([model.wv[list(vocabulary)], np.zeros(size, np.float32)])


@dataclass(frozen=True)
class Device:
    address: str  # For `tf.device`.
    name: str  # For the results.


def claim_device(gpus: float) -> Device:
    """The trial's GPU if it reserved any share of one, else the CPU. There is no fallback."""
    if not gpus:
        return Device("/CPU:0", "CPU")
    found = tf.config.list_physical_devices("GPU")
    if not found:
        raise RuntimeError(f"this row asks for a GPU, but {_why_no_gpu()}, or empty its gpus cell.")
    for gpu in found:
        # Otherwise the first trial takes all of a shared GPU's memory.
        if not tf.config.experimental.get_memory_growth(gpu):
            tf.config.experimental.set_memory_growth(gpu, True)
    details = tf.config.experimental.get_device_details(found[0])
    return Device("/GPU:0", details.get("device_name", "GPU"))


def _why_no_gpu() -> str:
    node = os.environ.get("RAYRIG_NODE", "this machine")
    if tf.test.is_built_with_cuda():
        return f"TensorFlow finds none on {node}. Check the driver there with nvidia-smi"
    return f"TensorFlow on {node} is built without CUDA. Install tensorflow[and-cuda] there"
