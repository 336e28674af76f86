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

from benchmarks.images.contenders import CONTENDERS
from benchmarks.tables import table

_HERE = Path(__file__).parent
_FILES = [*(_HERE.parents[1] / "examples/images").glob("*.py"), _HERE / "timed.py"]
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def run(contender: str, grid: pd.DataFrame, workers: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        for file in (*_FILES, _HERE / "contenders.py"):
            shutil.copy(file, folder)
        grid.to_csv(Path(folder, "grid.csv"), index=False)
        command = [sys.executable, "contenders.py", contender, str(workers)]
        started = time.monotonic()
        subprocess.run(command, cwd=folder, env=os.environ | _ONE_THREAD, check=True)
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
    names = list(CONTENDERS)
    runs = pd.DataFrame(
        {"name": name, **run(name, grid, workers)}
        for turn in range(options.rounds)
        for name in names[turn % len(names) :] + names[: turn % len(names)]
    ).groupby("name", sort=False)
    medians, least, most = runs.median(), runs.min()["working"], runs.max()["working"]
    pool = medians["working"]["multiprocessing.Pool"]
    title = f"{len(grid)} images, {workers} workers"
    table(
        (title, "Working, s", "Range", "Against the pool", "CPU efficiency", "Whole command, s"),
        *(
            (
                name,
                f"{medians['working'][name]:.2f}",
                f"{least[name]:.2f} to {most[name]:.2f}",
                f"{medians['working'][name] / pool - 1:+.1%}",
                f"{medians['cpu'][name]:.1%}",
                f"{medians['whole'][name]:.1f}",
            )
            for name in names
        ),
    )


main()
