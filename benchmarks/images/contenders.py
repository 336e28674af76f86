"""`grid.csv` under one contender, in the working folder: `NAME WORKERS`. Writes `spans.json`."""

import csv
import json
import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

Results = list[dict[str, Any]]


def with_rayrig(workers: int, *, reuse_process: bool = False) -> Results:
    import rayrig

    results = rayrig.sweep(
        "grid.csv", trainer="timed.py:timed", out="run", slots=workers, reuse_process=reuse_process
    )
    rows: Results = json.loads(results.to_json(orient="records", date_format="iso"))
    return rows


def with_dask(workers: int) -> Results:
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, threads_per_worker=1, **local) as c, Client(c) as client:
        return list(client.gather(client.map(analyse_row, rows())))


def with_pool(workers: int) -> Results:
    with multiprocessing.Pool(workers) as pool:
        return pool.map(analyse_row, rows(), chunksize=1)


def rows() -> list[dict[str, int]]:
    with Path("grid.csv").open() as file:
        return [{name: int(cell) for name, cell in row.items()} for row in csv.DictReader(file)]


def analyse_row(params: dict[str, int]) -> dict[str, Any]:
    from timed import timed  # type: ignore[import-not-found]

    return dict(timed(params, SimpleNamespace(dir=Path(tempfile.mkdtemp(dir=".")))))


CONTENDERS: dict[str, Callable[[int], Results]] = {
    "rayrig": with_rayrig,
    "rayrig --reuse-process": partial(with_rayrig, reuse_process=True),
    "Dask distributed": with_dask,
    "multiprocessing.Pool": with_pool,
}

if __name__ == "__main__":
    Path("spans.json").write_text(json.dumps(CONTENDERS[sys.argv[1]](int(sys.argv[2]))))
