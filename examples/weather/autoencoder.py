"""A convolutional autoencoder of the poolscaled images. Each trial keeps its best epoch."""

import math
from typing import Any

import keras
from keras import layers
from series import periods, read_pooled


def build(rows: int, columns: int, code_size: int, filters: int) -> keras.Model:
    small = (math.ceil(rows / 4), math.ceil(columns / 4), 2 * filters)
    stage = {"kernel_size": 4, "strides": 2, "padding": "same"}
    encoder = [
        keras.Input((rows, columns, 1)),
        layers.Rescaling(4, offset=-2),
        layers.Conv2D(filters, activation="elu", **stage),
        layers.Conv2D(2 * filters, activation="elu", **stage),
        layers.Flatten(),
        layers.Dense(code_size),
    ]
    decoder = [
        keras.Input((code_size,)),
        layers.Dense(math.prod(small), activation="elu"),
        layers.Reshape(small),
        layers.Conv2DTranspose(filters, activation="elu", **stage),
        layers.Conv2DTranspose(1, **stage),
        layers.Cropping2D(((0, -rows % 4), (0, -columns % 4))),
        layers.Rescaling(0.25, offset=0.5),
    ]
    halves = [keras.Sequential(encoder, name="encoder"), keras.Sequential(decoder, name="decoder")]
    return keras.Sequential([keras.Input((rows, columns, 1)), *halves])


def train(params: dict[str, Any], trial: Any) -> dict[str, float]:
    keras.backend.clear_session()
    keras.utils.set_random_seed(trial.seed)
    images = read_pooled(trial.inputs["poolscale"])
    shape = images.shape[2:]
    training, choosing, _ = (images[period].reshape(-1, *shape) for period in periods(len(images)))
    model = build(*shape[:2], params["code_size"], params["filters"])
    model.compile(keras.optimizers.Adam(params["lr"]), "mse")
    callbacks = [
        keras.callbacks.ModelCheckpoint(trial.dir / "model.keras", save_best_only=True),
        keras.callbacks.LambdaCallback(on_epoch_end=lambda n, logs: trial.report(n + 1, **logs)),
    ]
    history = model.fit(
        training,
        training,
        validation_data=(choosing, choosing),
        epochs=params["epochs"],
        callbacks=callbacks,
        verbose=2,
    )
    losses = history.history["val_loss"]
    return {"val_loss": min(losses), "best_epoch": losses.index(min(losses)) + 1}
