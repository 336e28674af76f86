"""Poolscaling: S x S smaller images from one, each with every S-th pixel from its own offset."""

from typing import Any

import numpy as np
from series import read_grey, write_grey


def poolscale(image: np.ndarray, factor: int) -> list[np.ndarray]:
    """Rows and columns beyond a multiple of the factor are dropped, so that all have one size."""
    rows, columns = (size - size % factor for size in image.shape)
    offsets = np.ndindex(factor, factor)
    return [image[down:rows:factor, across:columns:factor] for down, across in offsets]


def interleave(images: np.ndarray) -> np.ndarray:
    """The image that these came from."""
    count, rows, columns = images.shape
    factor = round(count**0.5)
    by_offset = images.reshape(factor, factor, rows, columns)
    return by_offset.transpose(2, 0, 3, 1).reshape(rows * factor, columns * factor)


def enlarge(params: dict[str, Any], trial: Any) -> None:
    for offset, image in enumerate(poolscale(read_grey(params["file"]), params["factor"])):
        write_grey(trial.dir / f"{offset:04}.png", image)
