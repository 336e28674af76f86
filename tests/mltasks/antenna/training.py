"""Running the built-in trainer without the engine, on networks small enough for tests."""

import tempfile
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from mltasks.antenna.data.dataset import Dataset
from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.reader import read_dataset
from mltasks.antenna.data.synthetic import write_dataset
from mltasks.antenna.encoder import Encoder, vocabulary_of
from mltasks.antenna.split import Part

# Tests that keep to one of these share its compiled program.
SMALL = {"model": "rnn", "n_steps": 2, "embed_dim": 16, "units": 32, "epochs": 2, "lr": 0.02}
POINTER = {"model": "pointer", "n_steps": 2, "units": 16, "epochs": 2, "lr": 0.02}
COPY = SMALL | {"copy": True, "lr": 0.01}


class Stop(BaseException):
    """As the engine raises from `report`."""


@dataclass
class Trial:
    dir: Path
    gpus: float = 0
    stop_after: int | None = None
    is_continued: bool = False
    inherited: tuple | None = None
    curve: list = field(default_factory=list)

    def __post_init__(self):
        self.data = self.dir / "trace.npz"
        self.cache = self.dir / "cache"
        self.lasting_cache = self.dir / "lasting"
        self.checkpoint = self.dir / "checkpoint"
        self.cache.mkdir(parents=True, exist_ok=True)

    def warmup(self):
        return nullcontext()

    def report(self, epoch, **metrics):
        self.curve.append({"epoch": epoch, **metrics})
        if epoch == self.stop_after:
            raise Stop

    def run(self, params, dataset=None):
        from mltasks.antenna.trainer import train

        (dataset or commuters()).save(self.data)
        return train(params, self)


@cache
def commuters(features=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Path(folder, "trace.csv"), **options)
        return read_dataset(Path(folder, "trace.csv"), DatasetOptions(features=features)).dataset


def with_coordinates(dataset):
    """Of the commuters' town, whose cells are numbered street by street."""
    x, y = np.divmod(np.array(dataset.cell_names, dtype=float)[dataset.cells], 10)
    return replace(dataset, features={**dataset.features, "x": x, "y": y})


def examples_of(dataset, settings, last_rows, vocabulary=None):
    targets = np.asarray(last_rows) + 1
    part = Part(targets, np.ones(len(dataset), bool), targets)
    known = vocabulary_of(dataset, settings) if vocabulary is None else vocabulary
    return Encoder(dataset, settings, known).encode(part)


def inputs_of(examples):
    return dict(zip(examples.sources, examples.inputs(np.arange(len(examples))), strict=True))


def dataset_of(cells, users=None, times=None, **others):
    """Rows must be given user by user."""
    cells = np.asarray(cells, dtype=np.int64)
    users = np.zeros_like(cells) if users is None else np.asarray(users, dtype=np.int64)
    return Dataset(
        cells,
        users,
        None if times is None else np.asarray(times, dtype=np.int64),
        tuple(f"c{number}" for number in range(cells.max() + 1)),
        tuple(f"u{number}" for number in range(users.max() + 1)),
        **others,
    )
