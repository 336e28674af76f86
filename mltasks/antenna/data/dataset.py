"""A dataset ready for training, with the split and the windows that every model is scored on."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The cells that phones were seen on. Each user's rows stand together, oldest first."""

    cells: Integers  # Indices into `cell_names`.
    users: Integers  # Indices into `user_names`.
    times: Integers | None  # Milliseconds since 1970; None if the dataset has no times.
    cell_names: tuple[str, ...]
    user_names: tuple[str, ...]
    # The milliseconds by which each row's own clock is ahead of `times`; None if all are 0.
    offsets: Integers | None = None

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def positions(self) -> Integers:
        """For each row, how many rows of the same user come before it."""
        rows = np.arange(len(self), dtype=np.int64)
        starts = np.diff(self.users, prepend=-1) != 0
        return rows - np.maximum.accumulate(np.where(starts, rows, 0))

    @cached_property
    def training(self) -> NDArray[np.bool_]:
        """Which rows train: the first three quarters of each user's, rounded down."""
        return self.positions < np.bincount(self.users)[self.users] * 3 // 4

    @cached_property
    def next_cells(self) -> Integers:
        """For each row, the cell of the same user's next row, or -1 where there is none."""
        return np.where(np.roll(self.positions, -1) > 0, np.roll(self.cells, -1), -1)

    def testing(self, share: float) -> NDArray[np.bool_]:
        """Which rows are set aside for a test: the last `share` of each user's, rounded down."""
        lengths = np.bincount(self.users)[self.users]
        return lengths - self.positions <= np.round(lengths * share, 6)

    def training_targets(self, n_steps: int) -> Integers:
        """The training rows that have a full window of the same user before them."""
        return np.flatnonzero(self.training & (self.positions >= n_steps))

    def validation_targets(self, n_steps: int) -> Integers:
        """The validation rows that have a full window, which may reach into the training part."""
        return np.flatnonzero(~self.training & (self.positions >= n_steps))

    def windows(self, targets: Integers, n_steps: int) -> Integers:
        """The `n_steps` cells before each target, oldest first."""
        return self.cells.take(targets[:, None] + np.arange(-n_steps, 0))

    def digest(self) -> str:
        """A hash of the content, which is the same however the dataset was saved."""
        content = hashlib.sha256(repr((self.cell_names, self.user_names)).encode())
        for column in (self.cells, self.users, self.times, self.offsets):
            if column is not None:
                content.update(column.astype("<i8").tobytes())
        return content.hexdigest()

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(
                file,
                cells=self.cells,
                users=self.users,
                times=np.empty(0, np.int64) if self.times is None else self.times,
                offsets=np.empty(0, np.int64) if self.offsets is None else self.offsets,
                cell_names=np.array(self.cell_names, dtype=str),
                user_names=np.array(self.user_names, dtype=str),
            )

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        with np.load(path) as arrays:
            times = arrays["times"]
            offsets = arrays.get("offsets", ())  # Older run folders have none.
            return cls(
                cells=arrays["cells"],
                users=arrays["users"],
                times=times if len(times) else None,
                cell_names=tuple(arrays["cell_names"].tolist()),
                user_names=tuple(arrays["user_names"].tolist()),
                offsets=offsets if len(offsets) else None,
            )
