"""How much later a script starts under `rayrig try` than by itself."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy

from benchmarks.tables import table

ROUNDS = 9
SCRIPT = """\
import numpy

def train(params):
    print("started", flush=True)
    return {"loss": float(numpy.square(params["lr"]))}

if __name__ == "__main__":
    train({"lr": 0.1})
"""
_TRY = [sys.executable, "-m", "rayrig", "try", "grid.csv"]
CONTENDERS = {
    "`python train.py`": [sys.executable, "train.py"],
    "`try --trainer`": [*_TRY, "--trainer", "train.py:train"],
    "`try --command`": [*_TRY, "--command", f"{sys.executable} train.py {{lr}}"],
}


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(
    command: Sequence[str], folder: Path, variables: Mapping[str, str]
) -> tuple[float, float]:
    """The seconds until its first line, and the CPU time of the whole command."""
    began, cpu = time.perf_counter(), cpu_seconds()
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout is not None
        first, seconds = process.stdout.readline(), time.perf_counter() - began
        process.communicate()
    if first != b"started\n" or process.returncode:
        sys.exit(f"{command} has failed.")
    return seconds, cpu_seconds() - cpu


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (project := Path(scratch, "project")).mkdir()
        (project / "train.py").write_text(SCRIPT)
        (project / "grid.csv").write_text("lr\n" + "".join(f"{n / 100}\n" for n in range(1, 101)))
        variables = os.environ | {"XDG_CACHE_HOME": f"{scratch}/cache"}
        rounds = [
            [timed(command, project, variables) for command in CONTENDERS.values()]
            for _ in range(ROUNDS)
        ]
    medians = numpy.median(rounds, axis=0)
    bare = medians[0][0]
    rows = (
        (name, f"{start:.2f} s", f"{start - bare:.2f} s", f"{start / bare:.1f}", f"{cpu:.2f} s")
        for name, (start, cpu) in zip(CONTENDERS, medians, strict=True)
    )
    table(("", "To the first line", "Later than the script", "Ratio", "CPU time in all"), *rows)


if __name__ == "__main__":
    main()
