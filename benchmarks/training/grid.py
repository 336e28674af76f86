"""One grid under one contender, in a process of its own: `NAME GRID SLOTS RESULTS.csv`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.private_ray import private_ray
from mltasks.antenna.data.dataset import Dataset


def with_rayrig(grid: Path, slots: int) -> pd.DataFrame:
    import rayrig

    return rayrig.sweep(grid, out=grid.parent / "run", slots=slots)


def with_tune(grid: Path, slots: int, *, reuse_actors: bool) -> pd.DataFrame:
    from mltasks.antenna.data.options import DatasetOptions
    from mltasks.antenna.data.reader import read_dataset

    def trainable(config: dict[str, Any], dataset: Dataset) -> dict[str, float]:
        from benchmarks.training.stock import train

        return train(config["row"], dataset, Path.cwd())

    rows: list[Any] = pd.read_csv(grid).to_dict("records")
    dataset = read_dataset(Path(rows[0]["dataset"]), DatasetOptions.from_params(rows[0])).dataset
    with private_ray(slots):
        from ray import tune

        tuner = tune.Tuner(
            tune.with_parameters(trainable, dataset=dataset),
            param_space={"row": tune.grid_search(rows)},
            tune_config=tune.TuneConfig(reuse_actors=reuse_actors),
            run_config=tune.RunConfig(storage_path=str(grid.parent / "tune"), verbose=0),
        )
        return tuner.fit().get_dataframe()


CONTENDERS: dict[str, Callable[[Path, int], pd.DataFrame]] = {
    "rayrig": with_rayrig,
    "Ray Tune, stock Keras": partial(with_tune, reuse_actors=False),
    "The same with `reuse_actors`": partial(with_tune, reuse_actors=True),
}

if __name__ == "__main__":
    name, grid, slots, results = sys.argv[1:]
    CONTENDERS[name](Path(grid), int(slots))[["val_accuracy"]].to_csv(results)
