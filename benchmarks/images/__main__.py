"""The image analysis of examples/images, on every core of this machine."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.tables import table
from mltasks.engine.worker.process import MALLOC_TUNABLES

_HERE = Path(__file__).parent
_FILES = [*(_HERE.parents[1] / "examples/images").glob("*.py"), _HERE / "timed.py"]
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_POOL = "multiprocessing.Pool"
_TUNED_POOL = "The pool with rayrig's malloc settings"


def run(contender: str, grid: pd.DataFrame, workers: int) -> dict[str, float]:
    variables = os.environ | _ONE_THREAD
    if contender == _TUNED_POOL:
        contender, variables = _POOL, variables | {"GLIBC_TUNABLES": MALLOC_TUNABLES}
    with tempfile.TemporaryDirectory() as folder:
        for file in (*_FILES, _HERE / "contenders.py"):
            shutil.copy(file, folder)
        grid.to_csv(Path(folder, "grid.csv"), index=False)
        command = [sys.executable, "contenders.py", contender, str(workers)]
        started = time.monotonic()
        subprocess.run(command, cwd=folder, env=variables, check=True)
        whole = time.monotonic() - started
        spans = pd.DataFrame(json.loads(Path(folder, "spans.json").read_text()))
    right = (spans["count_error"] <= 1).sum()
    assert right == len(grid), f"{contender} counted {right} of {len(grid)} images to within one"
    working = spans["ended"].max() - spans["began"].min()
    return {"working": working, "cpu": spans["cpu"].sum() / workers / working, "whole": whole}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=48, help="for each core")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    workers = len(os.sched_getaffinity(0))
    grid = pd.DataFrame({"image": range(options.images * workers), "objects": 45, "side": 512})
    # The machine's speed drifts, so rayrig runs between its two peers, and each round turns back.
    names = ["Dask distributed", "rayrig", _POOL, "rayrig --reuse-process", _TUNED_POOL]
    runs = pd.DataFrame(
        {"name": name, "round": turn, **run(name, grid, workers)}
        for turn in range(options.rounds)
        for name in (reversed(names) if turn % 2 else names)
    )
    medians = runs.groupby("name").median()
    working = runs.pivot(index="round", columns="name", values="working")
    extra = working.div(working[_POOL], axis="index") - 1
    title = f"{len(grid)} images, {workers} workers"
    table(
        (title, "Working, s", "Against the pool", "Range", "CPU efficiency", "Whole command, s"),
        *(
            (
                name,
                f"{medians['working'][name]:.2f}",
                f"{extra[name].median():+.1%}",
                f"{extra[name].min():+.1%} to {extra[name].max():+.1%}",
                f"{medians['cpu'][name]:.1%}",
                f"{medians['whole'][name]:.1f}",
            )
            for name in names
        ),
    )


main()
