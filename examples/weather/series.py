"""What all steps agree on: grey images, and which times are for training, validation and test."""

from pathlib import Path

import numpy as np
from PIL import Image


def periods(times: int) -> tuple[slice, slice, slice]:
    """In time's order, so that nothing is learnt from the future."""
    first, second = times * 70 // 100, times * 85 // 100
    return slice(0, first), slice(first, second), slice(second, times)


def read_grey(path: Path | str) -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(image)


def write_grey(path: Path, pixels: np.ndarray) -> None:
    Image.fromarray(pixels.astype("uint8")).save(path)


def read_pooled(folder: Path) -> np.ndarray:
    """Brightness from 0 to 1, by time, offset, row, column and channel."""
    times = sorted(folder.iterdir())
    images = [[read_grey(path) for path in sorted(time.iterdir())] for time in times]
    return np.array(images, dtype="float32")[..., None] / 255
