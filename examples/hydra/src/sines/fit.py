"""Fit a sum of sines to a noisy sawtooth, by gradient descent."""

import logging

import hydra
import numpy as np
from omegaconf import DictConfig

log = logging.getLogger(__name__)


def sawtooth(points: int, noise: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    generator = np.random.default_rng(seed)
    x = generator.uniform(-0.9 * np.pi, 0.9 * np.pi, points)
    return x, x + generator.normal(0, noise, points)


@hydra.main(config_path="conf", config_name="config", version_base="1.3")
def main(cfg: DictConfig) -> None:
    log.info("Starting %s", cfg.title)
    frequencies = np.array(cfg.model.frequencies)
    (x, y), (x_val, y_val) = (sawtooth(cfg.data.points, cfg.data.noise, seed) for seed in (0, 1))
    features, features_val = (np.sin(np.outer(each, frequencies)) for each in (x, x_val))
    weights = np.random.default_rng(cfg.seed).normal(0, 1, len(frequencies))
    velocity = np.zeros_like(weights)
    for epoch in range(1, cfg.epochs + 1):
        errors = features @ weights - y
        velocity = cfg.optimizer.momentum * velocity + 2 * features.T @ errors / len(y)
        weights -= cfg.optimizer.lr * velocity
        val_loss = np.mean((features_val @ weights - y_val) ** 2)
        log.info("epoch=%d loss=%.4f val_loss=%.4f", epoch, np.mean(errors**2), val_loss)
    np.save("weights.npy", weights)


if __name__ == "__main__":
    main()
