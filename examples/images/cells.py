"""Generated pictures of bright round cells, some of which touch, on an unevenly lit ground."""

import numpy as np
from skimage import draw, filters

RADII = (10, 14)  # Pixels.
_OVERLAP = 0.97  # Two centres are at least this share of their two radii apart.


def generate(seed: int, objects: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """A grey picture, and the row and column of each cell's centre."""
    if objects * (3 * RADII[1]) ** 2 > (side - 4 * RADII[1]) ** 2:
        raise ValueError(f"{objects} cells do not fit in {side} pixels. Raise the side.")
    rng = np.random.default_rng(seed)
    picture = np.zeros((side, side))
    centres, radii = np.empty((0, 2)), np.empty(0)
    while len(radii) < objects:
        centre, radius = rng.uniform(2 * RADII[1], side - 2 * RADII[1], 2), rng.uniform(*RADII)
        if np.all(np.linalg.norm(centres - centre, axis=1) > _OVERLAP * (radii + radius)):
            picture[draw.disk(centre, radius)] = rng.uniform(0.55, 0.7)
            centres, radii = np.vstack([centres, centre]), np.append(radii, radius)
    light = np.linspace(0.05, 0.15, side)
    return filters.gaussian(picture, 1) + light + rng.normal(0, 0.05, picture.shape), centres
