"""Models 1 to 8 as a careful user writes them with stock Keras. The peer in these benchmarks."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers

from mltasks.antenna.data.dataset import Dataset
from mltasks.antenna.encoder import Encoder, vocabulary_of
from mltasks.antenna.settings import Settings
from mltasks.antenna.split import Split
from mltasks.antenna.word2vec import cell_vectors

_RECURRENT = {"lstm": layers.LSTM, "cnn": layers.LSTM, "rnn": layers.SimpleRNN, "gru": layers.GRU}


def compiled_model(settings: Settings, cells: int) -> keras.Model:
    """Its last token and its last output stand for unknown cells."""
    convolution = layers.Conv1D(settings.embed_dim, 3, padding="causal", activation="relu")
    model = keras.Sequential(
        [
            keras.Input((settings.n_steps,), dtype="int32"),
            layers.Embedding(cells + 1, settings.embed_dim),
            *([convolution] if settings.model == "cnn" else []),
            _RECURRENT[settings.model](settings.units),
            layers.Dense(cells + 1, activation="softmax"),
        ]
    )
    optimizer = keras.optimizers.Adam(**settings.optimizer_arguments())
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def train(params: dict[str, Any], dataset: Dataset, folder: Path) -> dict[str, float]:
    settings = Settings.from_params(params)
    keras.backend.clear_session()
    keras.utils.set_random_seed(settings.seed)
    encoder = Encoder(dataset, settings, vocabulary_of(dataset, settings))
    cells, split = len(encoder.vocabulary), Split.of(dataset, settings)
    training, validation = map(encoder.encode, (split.training, split.validation))
    (inputs,), (later_inputs,) = (
        each.inputs(np.arange(len(each))) for each in (training, validation)
    )
    model = compiled_model(settings, cells)
    if settings.word2vec:
        vectors = cell_vectors(dataset, encoder.vocabulary, settings.embed_dim, settings.seed)
        model.layers[0].set_weights([vectors])
    keep_best = keras.callbacks.ModelCheckpoint(
        folder / "model.keras", monitor="val_accuracy", save_best_only=True
    )
    fit = model.fit(
        inputs,
        training.labels,
        validation_data=(later_inputs, validation.labels % (cells + 1)),
        batch_size=settings.batch_size,
        epochs=settings.epochs,
        callbacks=[keep_best],
        verbose=0,
    )
    return {"val_accuracy": max(fit.history["val_accuracy"])}
