"""Generated files of any size."""

import gzip
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from openpyxl import Workbook
from pyarrow import csv

from mltasks.goal import Goal
from mltasks.plan import Plan
from mltasks.record import Attempt, Record, Usage

_CELLS = 3_700
_ROWS_PER_USER = 6_800


def trace_frame(rows: int) -> pd.DataFrame:
    """The classic layout, with as many cells as the largest usual trace."""
    random = np.random.default_rng(0)
    times = 1_700_000_000 + np.arange(rows) * 60
    dates = pd.to_datetime(times, unit="s")
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "user_id": random.integers(max(rows // _ROWS_PER_USER, 1), size=rows),
            "time": times,
            "cell_id": 10_000 + random.integers(_CELLS, size=rows),
            "signaldbm": -random.integers(50, 110, size=rows),
            "dow": dates.dayofweek,
            "hour": dates.hour,
            "day": dates.day,
            "month": dates.month,
            "year": dates.year,
            "workday": (dates.dayofweek < 5).astype(int),
        }
    )


def grid_frame(rows: int, dataset: str) -> pd.DataFrame:
    """A classic sheet in which every row has a rate of its own, with a decimal comma."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Probe": np.arange(rows) + 1,
            "DS": dataset,
            "type_of_day": 1,
            "n_steps": random.integers(2, 9, rows),
            "Epochs": random.integers(3, 30, rows),
            "Embed_Dim": random.choice([64, 128, 256], rows),
            "M Layers": random.choice([64, 128, 256], rows),
            "Activation": "Softmax",
            "Optimizer": random.choice(["SGD", "Adam", "RMSprop"], rows),
            "Loss": "categorical_crossentropy",
            "LR": [f"0,{row + 1:07}" for row in range(rows)],
            "Beta1": "0,9",
            "Batch_size": random.choice([32, 64, 128], rows),
            "Pacience": 100,
            "Model": random.integers(1, 9, rows),
            "Total Antenas": 67_985,
            "Diferent Antenas": 2_488,
        }
    )


def finished(plan: Plan) -> Record:
    """A record in which every trial is done, with metrics of its own."""
    attempts = [
        Attempt(
            trial.id, 1, "node0", 0, 1, 1.7e9 + index, 1.7e9 + index + 0.5, "done",
            metrics={"accuracy": index / len(plan.trials), "loss": 1 / (index + 1)},
            usage=Usage(0.4, 120.5, index, 2 * index),
        )
        for index, trial in enumerate(plan.trials)
    ]  # fmt: skip
    return Record(plan, Goal("accuracy", "max"), attempts)


def write_csv(rows: int, path: Path) -> None:
    """In a process of its own, whose freed memory no later measurement can reuse."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_write_csv, rows, path).result()


def _write_csv(rows: int, path: Path) -> None:
    csv.write_csv(pa.Table.from_pandas(trace_frame(rows)), path)


def write_xlsx(frame: pd.DataFrame, path: Path) -> Path:
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Tests")
    sheet.append(list(frame))
    for row in frame.itertuples(index=False):
        sheet.append(row)
    workbook.save(path)
    return path


def write_bomb(path: Path, mebibytes: int) -> Path:
    """A small gzip file of very many rows. Its members are alike, so one is packed only once."""
    path.write_bytes(gzip.compress(b"1,2\n" * 2**18) * mebibytes)
    return path
