"""Cost per trial, slot use, a long run, and the policy on a simulated large cluster."""

import argparse
import itertools
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.engine.simulation import job_of, machines_of, simulate, takes
from benchmarks.tables import table
from mltasks.plan import Trial

Row = dict[str, float]


@dataclass(frozen=True)
class Run:
    spans: pd.DataFrame  # When each trial began and ended, by its own account.
    seconds: float  # The whole command, with Ray's start and the outputs.
    scheduler: pd.DataFrame  # Samples of rayrig's scheduler: time, MiB, CPU seconds.

    @property
    def makespan(self) -> float:
        return float(self.spans["ended"].max() - self.spans["began"].min())


def run(contender: str, rows: list[Row], slots: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        grid, spans, log = (Path(folder, name) for name in ("grid.csv", "spans.csv", "log"))
        pd.DataFrame(rows).to_csv(grid, index=False)
        command = ["-m", "benchmarks.engine.contenders", contender, grid, str(slots), spans]
        started, samples, scheduler = time.monotonic(), [], None
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, *map(str, command)], stdout=output, stderr=output
            )
        while process.poll() is None:
            time.sleep(0.2)
            with suppress(psutil.Error):
                if "rayrig" in contender and (scheduler := scheduler or _scheduler_in(folder)):
                    cpu = sum(scheduler.cpu_times()[:2])
                    samples.append((time.time(), scheduler.memory_info().rss / 2**20, cpu))
        seconds = time.monotonic() - started
        if process.returncode:
            sys.exit(log.read_text())
        table = pd.read_csv(spans).dropna()
    assert len(table) == len(rows), f"{contender} finished {len(table)} of {len(rows)} trials"
    return Run(table, seconds, pd.DataFrame(samples, columns=["time", "memory", "cpu"]))


def _scheduler_in(folder: str) -> psutil.Process | None:
    ours = (
        p
        for p in psutil.process_iter(["cmdline"])
        if f"schedule {folder}" in " ".join(p.info["cmdline"] or ())
    )
    return next(ours, None)


def empty_rows(count: int) -> list[Row]:
    return [{"number": number, "epochs": 0} for number in range(count)]


def cost_per_trial(count: int) -> None:
    runs = {
        name: run(name, empty_rows(count), 2)
        for name in ("rayrig", "rayrig --reuse-process", "Ray Tune", "bare ray.wait loop")
    }
    table(
        (f"{count:,} empty trials, 2 slots", "ms per trial", "Against rayrig", "Whole command, s"),
        *(
            (
                name,
                f"{1e3 * r.makespan / count:.2f}",
                f"{r.makespan / runs['rayrig'].makespan:.1f}x",
                f"{r.seconds:.1f}",
            )
            for name, r in runs.items()
        ),
    )


def slot_use(unit: float, slots: int = 4) -> None:
    settings = itertools.product((1, 2, 5, 10), (1, 2, 4), (0.1, 0.01, 0.001, 0.0001))
    rows: list[Row] = [{"epochs": e, "width": w, "lr": lr, "unit": unit} for e, w, lr in settings]
    random.Random(0).shuffle(rows)
    work = [row["epochs"] * row["width"] * unit for row in rows]
    bound = max(sum(work) / slots, *work)
    lines = []
    for name in ("rayrig", "rayrig --order waves", "Ray Tune", "bare ray.wait loop"):
        result = run(name, rows, slots)
        busy = (result.spans["ended"] - result.spans["began"]).sum() / slots / result.makespan
        lines.append(
            (name, f"{result.makespan:.1f}", f"{result.makespan / bound - 1:+.1%}", f"{busy:.1%}")
        )
    title = f"{len(rows)} trials of {min(work):g} to {max(work):g} s, {slots} slots"
    table(
        (title, "Time until the last trial ends, s", "Over the lower bound", "Slots busy"), *lines
    )


def long_run(count: int) -> float:
    """Returns the scheduler's CPU seconds for one trial."""
    result = run("rayrig --reuse-process", empty_rows(count), 2)
    marks = np.quantile(result.spans["ended"], np.linspace(0, 1, 6))
    samples = result.scheduler
    memory = np.interp(marks, samples["time"], samples["memory"])
    table(
        (f"{count:,} empty trials", "First fifth", "Second", "Third", "Fourth", "Last"),
        ("ms per trial", *(f"{1e3 * span / (count / 5):.2f}" for span in np.diff(marks))),
        ("Scheduler's memory afterwards, MiB", *(f"{each:.0f}" for each in memory[1:])),
    )
    return float(np.ptp(np.interp(marks, samples["time"], samples["cpu"])) / count)


def simulated_scale(overhead: float, slots: int = 8) -> None:
    lines = []
    for nodes, typical in ((10, 60), (100, 60), (1000, 600), (1000, 60), (1000, 6)):
        rng = random.Random(0)
        trials = [
            Trial(f"t{n}", n, {"epochs": rng.choice((1, 2, 3, 6))})
            for n in range(nodes * slots * 10)
        ]
        seconds = {
            t.id: float(t.params["epochs"] or 0) * typical / 3 * rng.lognormvariate(0, 0.1)
            for t in trials
        }
        result = simulate(
            job_of(trials),
            machines_of(nodes, slots),
            lambda trial, attempt, seconds=seconds: takes(seconds[trial.id], attempt),  # type: ignore[misc]
            overhead=overhead,
        )
        busy = sum(seconds.values()) / nodes / slots / result.makespan
        policy = 1e6 * result.policy_seconds / len(trials)
        lines.append(
            (f"{nodes:,}", f"{len(trials):,}", str(typical), f"{policy:.0f}", f"{busy:.1%}")
        )
    print(f"Simulated: {slots} slots a node; {1e3 * overhead:.2f} ms of the head for each trial.\n")
    table(("Nodes", "Trials", "Mean trial, s", "Policy, µs per trial", "Slots busy"), *lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=float, default=1, help="shrink the runs, for a quick look")
    parser.add_argument("--only", choices=("peers", "scale"), help="run one half")
    options = parser.parse_args()
    if options.only != "scale":
        cost_per_trial(round(1000 * options.size))
        slot_use(unit=0.25 * options.size)
    if options.only != "peers":
        simulated_scale(overhead=long_run(round(100_000 * options.size)))


if __name__ == "__main__":
    main()
