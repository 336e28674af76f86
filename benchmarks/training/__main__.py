"""A training step beside its floor, and a grid of Models 1 to 8 beside Ray Tune."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.public_traces import add_folder_option, trace_params
from benchmarks.tables import table
from benchmarks.training.grid import CONTENDERS

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"),
    "1",
)


def sweep(contender: str, grid: pd.DataFrame, slots: int, cache: Path) -> tuple[float, float]:
    """The seconds that the whole command takes, and the mean accuracy of its trials."""
    with tempfile.TemporaryDirectory() as folder:
        sheet, results = Path(folder, "grid.csv"), Path(folder, "results.csv")
        grid.to_csv(sheet, index=False)
        started = time.monotonic()
        python("-m", "benchmarks.training.grid", contender, sheet, slots, results, cache=cache)
        seconds = time.monotonic() - started
        accuracies = pd.read_csv(results)["val_accuracy"].dropna()
    print(f"{contender}: {seconds:.0f} s, accuracy {accuracies.mean():.3f}", file=sys.stderr)
    assert len(accuracies) == len(grid), f"{contender} finished {len(accuracies)} trials"
    return seconds, accuracies.mean()


def python(*arguments: object, cache: Path | None = None) -> str:
    """Libraries read their thread counts on import, so each measurement gets a new process."""
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(Path(__file__).parents[2])}
    environment |= {"XDG_CACHE_HOME": str(cache)} if cache else {}
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stdout + result.stderr)
    return result.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--rows", type=int, default=24, help="fewer, for a quick look")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--slots", type=int, default=psutil.cpu_count())
    options = parser.parse_args()

    trace = trace_params(options.traces, "movr")
    rows = itertools.product(("lstm", "cnn", "rnn", "gru"), (True, False), (0.001, 0.003, 0.01))
    grid = pd.DataFrame(rows, columns=["model", "word2vec", "lr"]).head(options.rows)
    grid = grid.assign(epochs=options.epochs, **trace)

    print(python("-m", "benchmarks.training.step"), end="", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        run = partial(sweep, slots=options.slots, cache=Path(folder))
        runs = {"rayrig": run("rayrig", grid)}
        runs["The same again, with the node's cache"] = run("rayrig", grid)
        runs |= {name: run(name, grid) for name in CONTENDERS if name != "rayrig"}
    title = f"{len(grid)} rows of {options.epochs} epochs on movr, {options.slots} slots"
    table(
        (title, "Whole command, s", "Against rayrig", "Mean accuracy"),
        *(
            (name, f"{seconds:.0f}", f"{seconds / runs['rayrig'][0]:.1f}x", f"{accuracy:.3f}")
            for name, (seconds, accuracy) in runs.items()
        ),
    )


main()
