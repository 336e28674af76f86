"""What the monitors cost a node while a sweep keeps all its cores busy, in percent of one core."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil

import rayrig
from benchmarks.tables import table
from monitoring.clock import Span
from monitoring.collect import collect
from monitoring.host import Atop, Monitors
from monitoring.local import LocalHost
from monitoring.psutil import sampler
from rayrig.tracing.local import COLLECT_SECONDS

_TRAINER = """
import time

def train(params):
    end = time.monotonic() + params["length"]
    while time.monotonic() < end:
        pass
    return {"score": params["number"]}
"""


def fetching_seconds(traces: Path, since: float, rounds: int) -> float:
    """The CPU time that fetching takes on a node. atop misses such short processes."""
    monitors = Monitors(LocalHost(), Atop("atop", str(traces), (sys.executable,)), None)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(1, rounds + 1):
            span = Span(since, since + number * COLLECT_SECONDS)
            if problems := collect(Path(scratch), monitors, span):
                sys.exit(problems[0])
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


@contextmanager
def sampling(folder: Path) -> Iterator[Callable[[], float]]:
    """Run the sampler that every node has. Gives its share of a core so far."""
    started = time.monotonic()
    with subprocess.Popen([sys.executable, "-P", sampler.__file__, folder, "1"]) as process:
        times = psutil.Process(process.pid).cpu_times
        try:
            yield lambda: sum(times()[:2]) / (time.monotonic() - started)
        finally:
            process.kill()


def costs(
    traces: Path, processes: pd.DataFrame, started: pd.Timestamp, rounds: int, sampled: float
) -> tuple[str, ...]:
    seconds = rounds * COLLECT_SECONDS
    elapsed = (processes["time"] - started).dt.total_seconds()
    used = processes[elapsed.between(0, seconds, "right")].groupby("name")["cpu_seconds"].sum()
    parts = [used["atop"], used["netdata"], fetching_seconds(traces, started.timestamp(), rounds)]
    parts.append(sampled * seconds)
    megabytes = sum(log.stat().st_size for log in traces.glob("*.atop")) / 2**20
    growth = f"{megabytes * 3600 / (elapsed.max() - elapsed.min()):.0f} MB an hour"
    return (traces.name, *(f"{part / seconds:.1%}" for part in [*parts, sum(parts)]), growth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-i", "--inventory", help="default: this machine")
    parser.add_argument("--rounds", type=int, default=2, help=f"of {COLLECT_SECONDS} s")
    parser.add_argument("--trials", type=int, default=os.cpu_count(), help="one for each slot")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        code, out = Path(scratch, "code"), Path(scratch, "run")
        code.mkdir()
        (code / "spin.py").write_text(_TRAINER)
        length = options.rounds * COLLECT_SECONDS + 5
        rows = "".join(f"{number},{length}\n" for number in range(options.trials))
        (code / "grid.csv").write_text(f"number,length\n{rows}")
        trainer = f"{code}/spin.py:train"
        with sampling(Path(scratch, "samples")) as share:
            results = rayrig.sweep(code / "grid.csv", options.inventory, out=out, trainer=trainer)
            sampled = share()
        started = results["started"].max()
        table(
            ("Node", "atop", "Netdata", "Fetching", "psutil", "Together", "atop's log"),
            *(
                costs(out / "traces" / str(node), processes, started, options.rounds, sampled)
                for node, processes in rayrig.traces(out, "processes").groupby("node")
            ),
        )


if __name__ == "__main__":
    main()
