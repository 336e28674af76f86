"""One grid under one contender, in a process of its own: `NAME GRID SLOTS SPANS.csv`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.engine import workload
from benchmarks.private_ray import private_ray


def with_rayrig(grid: Path, slots: int, **options: Any) -> pd.DataFrame:
    import rayrig

    trainer = f"{workload.__file__}:train"
    return rayrig.sweep(grid, trainer=trainer, out=grid.parent / "run", slots=slots, **options)


def with_tune(grid: Path, slots: int) -> pd.DataFrame:
    with private_ray(slots):
        from ray import tune

        rows = tune.grid_search(pd.read_csv(grid).to_dict("records"))
        tuner = tune.Tuner(
            lambda config: workload.train(config["row"]),
            param_space={"row": rows},
            tune_config=tune.TuneConfig(reuse_actors=True, max_concurrent_trials=slots),
            run_config=tune.RunConfig(storage_path=str(grid.parent / "tune"), verbose=0),
        )
        return pd.DataFrame([result.metrics for result in tuner.fit()])  # type: ignore[attr-defined]


def with_bare_loop(grid: Path, slots: int) -> pd.DataFrame:
    """The floor: no journal, no logs, no retries, in the sheet's order."""
    with private_ray(slots) as ray:
        train = ray.remote(workload.train)
        waiting, results = pd.read_csv(grid).to_dict("records")[::-1], []
        running: list[object] = []
        while waiting or running:
            while waiting and len(running) < slots:
                running.append(train.remote(waiting.pop()))
            done, running = ray.wait(running)
            results += ray.get(done)
        return pd.DataFrame(results)


CONTENDERS: dict[str, Callable[[Path, int], pd.DataFrame]] = {
    "rayrig": with_rayrig,
    "rayrig --reuse-process": partial(with_rayrig, reuse_process=True),
    "rayrig --order waves": partial(with_rayrig, order="waves"),
    "Ray Tune": with_tune,
    "bare ray.wait loop": with_bare_loop,
}

if __name__ == "__main__":
    name, grid, slots, spans = sys.argv[1:]
    CONTENDERS[name](Path(grid), int(slots))[["began", "ended"]].to_csv(spans)
