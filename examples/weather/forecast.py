"""Forecast the next field with an LSTM on encoded images, and compare with "no change"."""

import json
from typing import Any

import keras
import numpy as np
from keras import layers
from poolscale import interleave
from series import periods, read_pooled


def forecast(params: dict[str, Any], trial: Any) -> dict[str, float]:
    keras.utils.set_random_seed(trial.seed)
    autoencoder = keras.saving.load_model(trial.inputs["autoencoder"] / "model.keras")
    images = read_pooled(trial.inputs["poolscale"])
    times, offsets, *shape = images.shape
    training, choosing, testing = periods(times)
    encoder, decoder = map(autoencoder.get_layer, ("encoder", "decoder"))
    codes = encoder.predict(images.reshape(-1, *shape), verbose=0).reshape(times, offsets, -1)
    mean, spread = codes[training].mean(axis=(0, 1)), codes[training].std()
    codes = (codes - mean) / spread

    window = params["window"]
    lstm = fit(windows(codes, training, window), windows(codes, choosing, window), params, trial)
    histories, true_codes = windows(codes, testing, window)

    def decoded(codes: np.ndarray) -> np.ndarray:
        return decoder.predict(codes * spread + mean, verbose=0).reshape(-1, offsets, *shape)

    scale = json.loads((trial.inputs["fields"] / "scale.json").read_text())
    fields = {
        "actual": in_units(images[testing], scale),
        "lstm": in_units(decoded(lstm.predict(histories, verbose=0)), scale),
        "persistence": in_units(images[testing.start - 1 : -1], scale),
        "reconstruction": in_units(decoded(true_codes), scale),  # What perfect codes would give.
    }
    np.savez_compressed(trial.dir / "forecasts.npz", **fields)
    lstm.save(trial.dir / "lstm.keras")
    actual = fields.pop("actual")
    return {f"rmse_{name}": np.sqrt(np.mean((each - actual) ** 2)) for name, each in fields.items()}


def windows(codes: np.ndarray, period: slice, length: int) -> tuple[np.ndarray, np.ndarray]:
    """For each time of a period and each offset: the codes before it, and its own."""
    targets = np.arange(max(period.start, length), period.stop)
    before = np.stack([codes[targets - back] for back in range(length, 0, -1)], axis=2)
    return before.reshape(-1, length, codes.shape[-1]), codes[targets].reshape(-1, codes.shape[-1])


def fit(training: Any, choosing: Any, params: dict[str, Any], trial: Any) -> keras.Model:
    history = keras.Input(training[0].shape[1:])
    change = layers.Dense(history.shape[-1])(layers.LSTM(params["units"], unroll=True)(history))
    model = keras.Model(history, history[:, -1] + change)
    model.compile(keras.optimizers.Adam(0.005), "mse")
    callbacks = [
        keras.callbacks.EarlyStopping(patience=8, restore_best_weights=True),
        keras.callbacks.LambdaCallback(on_epoch_end=lambda n, logs: trial.report(n + 1, **logs)),
    ]
    epochs = params["epochs"]
    model.fit(*training, validation_data=choosing, epochs=epochs, callbacks=callbacks, verbose=2)
    return model


def in_units(pooled: np.ndarray, scale: dict[str, Any]) -> np.ndarray:
    """Whole fields again, in the variable's own units."""
    whole = np.array([interleave(images[..., 0]) for images in pooled])
    return scale["black"] + whole * (scale["white"] - scale["black"])
