"""Counts the cells of one picture twice: by watershed segmentation, and by blob detection.

rayrig scale examples/images/grid.csv --trainer examples/images/analyse.py:analyse --workers 1,2
"""

from pathlib import Path
from typing import Any

import numpy as np
from cells import RADII, generate
from scipy import ndimage
from skimage import feature, filters, io, measure, segmentation


def analyse(params: dict[str, Any], trial: Any) -> dict[str, int]:
    """`image` names a file, or is the seed of a generated picture with so many `objects`."""
    image = params["image"]
    if isinstance(image, str):
        return count(io.imread(image, as_gray=True), trial.dir)
    picture, centres = generate(image, params["objects"], params["side"])
    counts = count(picture, trial.dir)
    return {"count_error": max(abs(found - len(centres)) for found in counts.values()), **counts}


def count(picture: np.ndarray, folder: Path) -> dict[str, int]:
    """Also writes each segment's centre and area to `segments.csv`."""
    smooth = filters.gaussian(picture, 2)
    smooth = (smooth - smooth.min()) / (np.ptp(smooth) or 1)
    table = measure.regionprops_table(watershed(smooth), properties=("centroid", "area"))
    rows = np.column_stack(list(table.values()))
    np.savetxt(folder / "segments.csv", rows, "%.1f", ",", header="row,column,area", comments="")
    return {"segments": len(rows), "blobs": len(blobs(smooth))}


def watershed(picture: np.ndarray) -> np.ndarray:
    """A label for each pixel. Cells that touch are parted at their waist."""
    # With very few cells, Otsu would part the ground itself.
    bright = picture > max(filters.threshold_otsu(picture), 0.4)
    depth = filters.gaussian(ndimage.distance_transform_edt(bright), 1)
    peaks = feature.peak_local_max(depth, min_distance=RADII[0] // 2, threshold_abs=RADII[0] / 2)
    markers = np.zeros(picture.shape, dtype=int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, markers, mask=bright)


def blobs(picture: np.ndarray) -> np.ndarray:
    """The row, column and scale of each. A disc answers best at its radius over the root of 2."""
    least, most = np.array(RADII) / np.sqrt(2)
    return feature.blob_log(picture, least, most, num_sigma=4, threshold=0.2)
