"""Hugging Face's ResNet image classifiers, such as microsoft/resnet-50, as Keras models.

Nodes have Keras already, and PyTorch would be several gigabytes more on each.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

SIDE = 224

_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_EPSILON = 1e-5  # Of the batch normalisation.


def load(folder: Path) -> tuple[Any, list[str]]:
    """A model from squares of 8-bit RGB to each class's probability, and the classes' names."""
    import keras
    from keras import layers

    config = json.loads((folder / "config.json").read_text())
    weights = load_file(folder / "model.safetensors")

    def convolve(x: Any, name: str, stride: int = 1, activation: str | None = None) -> Any:
        kernel, bias = _folded(weights, f"resnet.{name}")
        size, _, _, filters = kernel.shape
        # Keras's "same" pads a strided convolution on other sides than PyTorch does.
        x = layers.ZeroPadding2D(size // 2)(x) if size > 1 else x
        start = {
            "kernel_initializer": lambda *_, **__: kernel,
            "bias_initializer": lambda *_, **__: bias,
        }
        return layers.Conv2D(filters, size, stride, activation=activation, **start)(x)

    def bottleneck(x: Any, name: str, stride: int, widens: bool) -> Any:
        y = convolve(x, f"{name}.layer.0", activation="relu")
        y = convolve(y, f"{name}.layer.1", stride, activation="relu")
        y = convolve(y, f"{name}.layer.2")
        return layers.ReLU()(y + (convolve(x, f"{name}.shortcut", stride) if widens else x))

    pixels = keras.Input((SIDE, SIDE, 3))
    x = layers.Normalization(mean=255 * _MEAN, variance=(255 * _DEVIATION) ** 2)(pixels)
    x = convolve(x, "embedder.embedder", stride=2, activation="relu")
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    for stage, depth in enumerate(config["depths"]):
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            x = bottleneck(x, f"encoder.stages.{stage}.layers.{block}", stride, widens=block == 0)
    names = [config["id2label"][str(number)] for number in range(len(config["id2label"]))]
    classifier = layers.Dense(len(names), activation="softmax")
    model = keras.Model(pixels, classifier(layers.GlobalAveragePooling2D()(x)))
    classifier.set_weights([weights["classifier.1.weight"].T, weights["classifier.1.bias"]])
    return model, names


def _folded(weights: dict[str, np.ndarray], name: str) -> tuple[np.ndarray, np.ndarray]:
    """A convolution and the batch normalisation after it, as one kernel and bias."""
    gain, offset, mean, variance = (
        weights[f"{name}.normalization.{part}"]
        for part in ("weight", "bias", "running_mean", "running_var")
    )
    scale = gain / np.sqrt(variance + _EPSILON)
    kernel = weights[f"{name}.convolution.weight"].transpose(2, 3, 1, 0)
    return kernel * scale, offset - mean * scale
