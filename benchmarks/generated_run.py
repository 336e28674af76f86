"""A run folder of any size with made-up numbers, for measuring and testing the report."""

import heapq
import math
from pathlib import Path

import numpy as np
import pandas as pd

from mltasks.goal import Goal
from mltasks.plan import Plan, Source, Trainer, Trial, Value
from mltasks.record import Attempt, Launch, Machine, Record, Usage
from monitoring.tables import MEASURES

START = 1_800_000_000
SLOTS = 4
MEMORY_MB = 64 * 1024
SPIKE_MB = 63 * 1024  # Every node's memory, for one second a third of the way in.
_EPOCHS, _REPEATS = 30, 3
_CHOICES: dict[str, list[Value]] = {
    "model": ["lstm", "gru", "rnn", "cnn"],
    "word2vec": [True, False],
    "optimizer": ["adam", "sgd", "rmsprop"],
    "units": [32, 64, 128, 256],
    "batch_size": [32, 64, 128],
    "dropout": [0.0, 0.1, 0.3],
    "n_steps": [3, 5, 10],
    "lr": [float(f"{lr:.6g}") for lr in np.geomspace(1e-4, 1e-1, 40)],  # A log range.
}


def generate_run(folder: Path, *, trials: int, nodes: int, seconds: int) -> Record:
    """Write curves, logs and a sample a second for each node, and return the record.

    Each combination has three seeds. One trial in 40 fails, and one in 100 ends with NaN.
    """
    random = np.random.default_rng(0)
    names = [f"node{number}" for number in range(nodes)]
    scheduling = START + seconds / 50
    free = [(scheduling + 1, name, slot) for name in names for slot in range(SLOTS)]
    heapq.heapify(free)
    typical = 0.95 * seconds * len(free) / max(trials, len(free))
    combinations = _sample_of_the_grid(math.ceil(trials / _REPEATS), random)
    planned, attempts = [], []
    for number in range(trials):
        params, seed = combinations[number // _REPEATS], number % _REPEATS
        trial = Trial(f"{random.integers(2**48):012x}", 2, params, seed)
        started, node, slot = heapq.heappop(free)
        length = typical * random.uniform(0.5, 1.5)
        heapq.heappush(free, (started + length, node, slot))
        metrics = _train(folder / "trials" / trial.id, trial, random)
        if number % 100 == 57:
            metrics |= {"val_accuracy": math.nan, "loss": 1.7e94}
        usage = Usage(length * random.uniform(3, 4), random.uniform(400, 2000), 10**7, 10**6)
        failed = number % 40 == 13
        planned.append(trial)
        attempts.append(
            Attempt(
                *(trial.id, 1, node, slot, 4, started, started + length),
                ending="failed" if failed else "done",
                error=f"FloatingPointError: diverged in epoch {number % 7}" if failed else None,
                metrics={} if failed else metrics,
                usage=usage,
            )
        )
    for name in names:
        own = [attempt for attempt in attempts if attempt.node == name]
        _write_trace(folder / "traces" / name, own, int(max(free)[0]) + 1 - START, random)
    machines = [Machine(name, 16, 0, MEMORY_MB * 2**20, SLOTS) for name in names]
    plan = Plan(Source("generated.csv", None, 1), Trainer("builtin"), planned)
    launch = Launch(START, scheduling, machines)
    return Record(plan, Goal("val_accuracy", "max"), attempts, [launch])


def _sample_of_the_grid(size: int, random: np.random.Generator) -> list[dict[str, Value]]:
    shape = [len(values) for values in _CHOICES.values()]
    places = np.unravel_index(random.choice(math.prod(shape), size, replace=False), shape)
    return [
        {name: values[index] for (name, values), index in zip(_CHOICES.items(), place, strict=True)}
        for place in zip(*places, strict=True)
    ]


def _train(files: Path, trial: Trial, random: np.random.Generator) -> dict[str, Value]:
    distance = abs(np.log10(float(trial.params["lr"] or 1)) + 2.3)
    ceiling = 0.62 - 0.1 * distance - 0.06 * (trial.params["model"] == "rnn")
    epochs = np.arange(1, _EPOCHS + 1)
    accuracy = ceiling * (1 - np.exp(-epochs / random.uniform(3, 8))) + random.normal(
        0, 0.004, _EPOCHS
    )
    rows = [f"{e},{5 - 6 * a},{5.3 - 6 * a},{a}\n" for e, a in zip(epochs, accuracy, strict=True)]
    files.mkdir(parents=True)
    (files / "curve.csv").write_text("".join(["epoch,loss,val_loss,val_accuracy\n", *rows]))
    (files / "log.txt").write_text("".join(f"finished epoch {row}" for row in rows))
    best = float(accuracy.max())
    return {
        "val_accuracy": best,
        "val_loss": 5.3 - 6 * best,
        "loss": 5 - 6 * best,
        "best_epoch": int(accuracy.argmax()) + 1,
        "repeat_last": 0.35,
        "markov": 0.41,
        "markov_online": 0.44,
    }


def _write_trace(
    folder: Path, attempts: list[Attempt], seconds: int, random: np.random.Generator
) -> None:
    times = START + np.arange(1, seconds + 1)
    busy = np.searchsorted(sorted(attempt.started for attempt in attempts), times)
    busy -= np.searchsorted(sorted(attempt.finished or 0 for attempt in attempts), times)
    table = pd.DataFrame(random.exponential(0.2, (seconds, len(MEASURES))), columns=list(MEASURES))
    table = table.assign(
        cpu_percent=busy / SLOTS * random.uniform(80, 96, seconds) + 1,
        load=4.0 * busy,
        memory_used_mb=np.where(times == START + seconds // 3, SPIKE_MB, 2000.0 + 5000 * busy),
        memory_total_mb=float(MEMORY_MB),
        swap_out_mb_s=0.0,
        gpu_percent=np.nan,
    )
    table.insert(0, "seconds", 1.0)
    table.insert(0, "time", pd.to_datetime(times, unit="s", utc=True))
    folder.mkdir(parents=True)
    table.to_parquet(folder / "netdata.parquet")
    table[1::2].assign(seconds=2.0).to_parquet(folder / "atop.parquet")
