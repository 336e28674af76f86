"""A dataset ready for training, with the split and the windows that every model is scored on."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Integers = NDArray[np.int64]


class Mark(IntEnum):
    """What a dataset's own split says of a row."""

    HISTORY = 0  # It is never a target.
    TRAIN = 1
    VALIDATE = 2
    TEST = 3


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
    features: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)  # A gap is NaN.
    marks: NDArray[np.int8] | None = None  # Each row's `Mark`, if the dataset has its own split.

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
        """Which rows train. Unless marked, the first three quarters of a user's, rounded down."""
        if self.marks is not None:
            return self._marked(Mark.TRAIN)
        return self.positions < np.bincount(self.users)[self.users] * 3 // 4

    @cached_property
    def history_only(self) -> NDArray[np.bool_]:
        """Which rows belong to no part."""
        return self._marked(Mark.HISTORY)

    @cached_property
    def next_cells(self) -> Integers:
        """For each row, the cell of the same user's next row, or -1 where there is none."""
        return np.where(np.roll(self.positions, -1) > 0, np.roll(self.cells, -1), -1)

    def testing(self, share: float) -> NDArray[np.bool_]:
        """Which rows are a test's. Unless marked, the last `share` of a user's, rounded down."""
        if self.marks is not None:
            return self._marked(Mark.TEST)
        lengths = np.bincount(self.users)[self.users]
        return lengths - self.positions <= np.round(lengths * share, 6)

    def least_history(self, n_steps: int) -> int:
        """How many of its user's rows a target needs before it.

        A dataset's own split says which rows count, so there a window need not be full.
        """
        return n_steps if self.marks is None else 1

    def targets(self, rows: NDArray[np.bool_], n_steps: int) -> Integers:
        """Those of these rows that have a window, which may reach into another part."""
        return np.flatnonzero(rows & (self.positions >= self.least_history(n_steps)))

    def windows(self, last_rows: Integers, n_steps: int) -> Integers:
        """The rows of each window, oldest first. A short one repeats its user's first row."""
        back = np.minimum(np.arange(n_steps)[::-1], self.positions[last_rows][..., None])
        rows: Integers = last_rows[..., None] - back
        return rows

    def empty_features(self, rows: NDArray[np.bool_] | slice = slice(None)) -> list[str]:
        return [name for name, values in self.features.items() if np.isnan(values[rows]).all()]

    def latest(self, rows: NDArray[np.bool_]) -> Integers:
        """For each row, the last of these that is of the same user and not after it, or -1."""
        numbers = np.arange(len(self))
        latest = np.maximum.accumulate(np.where(rows, numbers, -1))
        return np.where(latest >= numbers - self.positions, latest, -1)

    def follows(self, rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which rows have one of these among their user's earlier ones."""
        return self.before(self.latest(rows)) >= 0

    def before(self, column: Integers) -> Integers:
        """For each row, the column's entry in the same user's previous row, or -1."""
        return np.where(self.positions > 0, np.roll(column, 1), -1)

    def digest(self) -> str:
        """A hash of the content, which is the same however the dataset was saved."""
        content = hashlib.sha256(repr((self.cell_names, self.user_names)).encode())
        for column in (self.cells, self.users, self.times, self.offsets):
            if column is not None:
                content.update(column.astype("<i8").tobytes())
        for name, values in self.features.items():
            content.update(repr(name).encode() + values.astype("<f8").tobytes())
        if self.marks is not None:
            content.update(b"split" + self.marks.tobytes())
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
                feature_names=np.array(list(self.features), dtype=str),
                features=np.array(list(self.features.values())),
                marks=np.empty(0, np.int8) if self.marks is None else self.marks,
            )

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        with np.load(path) as arrays:
            times = arrays["times"]
            # Older run folders have none of these.
            offsets, names, features, marks = (
                arrays.get(name, np.empty(0))
                for name in ("offsets", "feature_names", "features", "marks")
            )
            return cls(
                cells=arrays["cells"],
                users=arrays["users"],
                times=times if len(times) else None,
                cell_names=tuple(arrays["cell_names"].tolist()),
                user_names=tuple(arrays["user_names"].tolist()),
                offsets=offsets if len(offsets) else None,
                features=dict(zip(names.tolist(), features, strict=True)),
                marks=marks if len(marks) else None,
            )

    def _marked(self, mark: Mark) -> NDArray[np.bool_]:
        return np.zeros(len(self), np.bool_) if self.marks is None else self.marks == mark
