"""One training step of the default LSTM on one thread, beside its matrix products alone."""

import statistics
import time
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from benchmarks.tables import table
from benchmarks.training.stock import compiled_model
from mltasks.antenna.examples import Examples
from mltasks.antenna.settings import Settings
from mltasks.antenna.training_loop import TrainingLoop

CELLS = 3638
STEPS = 64
ROUNDS = 5

Steps = Callable[[], object]


def trainers(settings: Settings) -> dict[str, Steps]:
    rng = np.random.default_rng(0)
    count = STEPS * settings.batch_size
    windows = rng.integers(CELLS, size=(count, settings.n_steps), dtype=np.int32)
    labels = rng.integers(CELLS, size=count)
    names, no_candidates = list(map(str, range(CELLS))), np.empty((count, 0))
    sources = {"cells": lambda indices: windows[indices]}
    examples = Examples(sources, no_candidates, names, names, labels, labels, labels, labels)
    program, stock = TrainingLoop(settings, examples), compiled_model(settings, CELLS)
    return {
        "rayrig": lambda: program.train(examples, np.arange(count)),
        "Stock `model.fit`": lambda: stock.fit(windows, labels, settings.batch_size, verbose=0),
    }


def floors(settings: Settings) -> dict[str, Steps]:
    """The fewest products that a step can do with: each layer's forward one and two backward."""
    batch, steps, units = settings.batch_size, settings.n_steps, settings.units
    shapes = [
        (batch * steps, settings.embed_dim, 4 * units),
        *[(batch, units, 4 * units)] * (steps - 1),
        (batch, units, CELLS),
    ]
    rng = np.random.default_rng(0)
    arrays = [
        [rng.random(shape, np.float32) for shape in ((rows, ins), (ins, outs), (rows, outs))]
        for rows, ins, outs in shapes
    ]
    tensors = tf.nest.map_structure(tf.constant, arrays)

    def in_numpy() -> None:
        for _ in range(STEPS):
            for x, weights, gradient in arrays:
                _products = x @ weights, x.T @ gradient, gradient @ weights.T

    def products(layers: list[list[tf.Tensor]]) -> object:
        return [
            (x @ w, tf.matmul(x, g, transpose_a=True), tf.matmul(g, w, transpose_b=True))
            for x, w, g in layers
        ]

    graph = tf.function(products, autograph=False)

    def in_tensorflow() -> None:
        for _ in range(STEPS):
            graph(tensors)

    return {
        "Only the step's matrix products, in TensorFlow": in_tensorflow,
        "The same, in NumPy": in_numpy,
    }


def main() -> None:
    contenders = trainers(Settings()) | floors(Settings())
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS + 1):
        for name, steps in contenders.items():
            started = time.perf_counter()
            steps()
            times[name].append(1e3 * (time.perf_counter() - started) / STEPS)
    # The first round compiles.
    ms = {name: statistics.median(each[1:]) for name, each in times.items()}
    table(
        (f"One LSTM step, {CELLS:,} cells, one thread", "ms", "rayrig's time divided by this"),
        *((name, f"{each:.1f}", f"{ms['rayrig'] / each:.2f}x") for name, each in ms.items()),
    )


if __name__ == "__main__":
    main()
