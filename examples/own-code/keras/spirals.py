"""Synthetic data. As a sibling of train.py, this file is shipped with it."""

import numpy as np


def spirals(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy points on two spirals, and which one each lies on."""
    random = np.random.default_rng(seed)
    arm = random.integers(2, size=count)
    radius = random.uniform(0.1, 1, count)
    angle = 3 * np.pi * radius + np.pi * arm
    points = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return points + random.normal(0, 0.04, points.shape), arm
