"""A local sweep of one empty trial, beside a script that starts Ray for one empty task."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from benchmarks.tables import table
from mltasks.engine.connection import private_environment

TRAINER = """\
def train(params):
    return {"loss": 0.0}
"""
SCRIPT = """\
import ray

@ray.remote
def train(params):
    return {{"loss": 0.0}}

{init}
assert ray.get(train.remote({{"lr": 0.1}})) == {{"loss": 0.0}}
ray.shutdown()
"""
SWEEP = "rayrig sweep"
PEERS = ("ray.init()", "ray.init(include_dashboard=False)")


def timed(folder: Path, variables: Mapping[str, str], *arguments: str) -> float:
    environment = {**os.environ, **variables}
    began = time.perf_counter()
    command = [sys.executable, *arguments]
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    if ended.returncode:
        sys.exit(f"{command} has failed:\n{ended.stderr.decode()}")
    return time.perf_counter() - began


def time_sweep(folder: Path) -> float:
    (folder / "train.py").write_text(TRAINER)
    (folder / "grid.csv").write_text("lr\n0.1\n")
    options = ("--trainer", "train.py:train", "--out", "run")
    seconds = timed(folder, {}, "-m", "rayrig", "sweep", "grid.csv", *options)
    with (folder / "run/results.csv").open() as file:
        assert [float(row["loss"]) for row in csv.DictReader(file)] == [0]
    assert (folder / "run/report.html").exists()
    return seconds


def time_script(folder: Path, init: str) -> float:
    (folder / "script.py").write_text(SCRIPT.format(init=init))
    variables = {"RAY_ADDRESS": "local", "RAY_TMPDIR": str(folder)}  # Never another Ray.
    return timed(folder, private_environment(folder) | variables, "script.py")


def run(name: str) -> float:
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # Ray's sockets need a short path.
        return time_sweep(Path(folder)) if name == SWEEP else time_script(Path(folder), name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    names = [SWEEP, *PEERS]
    for name in names[:2]:  # These read every file that the timed runs need.
        run(name)
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            times[name].append(run(name))
    table(
        ("One empty trial or task", "Whole command, s", "Range", "rayrig's time divided by this"),
        *(
            (
                f"`{name}`",
                f"{median(seconds):.2f}",
                f"{min(seconds):.2f} to {max(seconds):.2f}",
                f"{median(times[SWEEP]) / median(seconds):.2f}",
            )
            for name, seconds in times.items()
        ),
    )


if __name__ == "__main__":
    main()
