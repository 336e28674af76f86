"""An epoch of `copy` and of `pointer`, on the usual dataset and on ten times its rows."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rayrig
from benchmarks.accuracy import BEST, MODELS
from benchmarks.tables import table

ROWS_PER_USER = 680
CELLS_PER_USER = 37


def write_dataset(path: Path, rows: int) -> None:
    """Users and cells both grow with the rows. Each user wanders round a few of the cells."""
    rng, users = np.random.default_rng(0), rows // ROWS_PER_USER
    shape = (users, ROWS_PER_USER)
    walks = rng.choice([-2, -1, 0, 0, 1, 2], shape).cumsum(axis=1)
    cells = (walks + CELLS_PER_USER * np.arange(users)[:, None]) % (CELLS_PER_USER * users)
    times = 1_700_000_000 + rng.lognormal(6, 2, shape).cumsum(axis=1).round()
    columns = {"user": np.arange(users).repeat(ROWS_PER_USER), "time": times, "cell": cells}
    pd.DataFrame({name: each.ravel() for name, each in columns.items()}).to_csv(path, index=False)


def measure(model: str, rows: int) -> list[float]:
    """The seconds of the warm-up and of the rest, and the peak memory, with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        write_dataset(Path(folder, "trace.csv"), rows)
        grid = pd.read_csv(BEST, dtype=str).set_index("name").loc[[model]]
        grid.assign(dataset="trace.csv", epochs=1, cpus=1).to_csv(Path(folder, "grid.csv"))
        result = rayrig.sweep(Path(folder, "grid.csv"), out=Path(folder, "run")).iloc[0]
    assert result["status"] == "done", result["error"]
    warmup = result["warmup_seconds"]
    return [warmup, result["seconds"] - warmup, result["peak_memory_mb"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=68_000)
    rows, lines = parser.parse_args().rows, []
    for model in MODELS:
        pairs = zip(measure(model, rows), measure(model, 10 * rows), strict=True)
        lines.append((model, *(f"{a:,.0f} to {b:,.0f} ({b / a:.1f}x)" for a, b in pairs)))
    head = (f"From {rows:,} rows to {10 * rows:,}", "Warm-up, s", "The rest, s", "Peak memory, MB")
    table(head, *lines)


if __name__ == "__main__":
    main()
