"""A Keras model that tells two spirals apart.

rayrig sweep grid.csv --trainer train.py:train
"""

from typing import Any

import keras
from spirals import spirals


def train(params: dict, trial: Any) -> dict:
    keras.utils.set_random_seed(trial.seed)
    hidden = [keras.layers.Dense(params["units"], activation="relu") for _ in range(2)]
    model = keras.Sequential([*hidden, keras.layers.Dense(1, activation="sigmoid")])
    model.compile(keras.optimizers.Adam(params["lr"]), "binary_crossentropy", metrics=["accuracy"])

    report = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda epoch, logs: trial.report(epoch + 1, **logs)
    )
    history = model.fit(
        *spirals(2000, seed=0),
        validation_data=spirals(500, seed=1),
        epochs=params["epochs"],
        callbacks=[report],
        verbose=2,
    )
    model.save(trial.dir / "model.keras")
    return {name: values[-1] for name, values in history.history.items()}
