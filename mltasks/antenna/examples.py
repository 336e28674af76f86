"""A dataset's windows as the examples that the chosen model takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.cache import cached_arrays
from mltasks.antenna.data.dataset import Array, Dataset, Integers
from mltasks.antenna.pointer.features import CANDIDATES, describe
from mltasks.antenna.settings import Settings


@dataclass(frozen=True, eq=False)
class Examples:
    """Each array has one entry for each window."""

    inputs: tuple[Array, ...]
    choices: Integers  # The cell that each output stands for, as an index into `names`, or -1.
    names: Sequence[str]
    labels: Integers  # The output that should win, or -1 if there is none.

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Encoder:
    """Turns windows into a model's inputs and labels."""

    settings: Settings
    vocabulary: Sequence[str]  # The cell that each output stands for. The pointer model has none.
    cache: Path | None = None

    @classmethod
    def fit(cls, dataset: Dataset, settings: Settings, cache: Path | None = None) -> "Encoder":
        """The training part's cells in order of appearance, which no later row can change."""
        cells = [] if settings.model == "pointer" else dataset.cells[dataset.training].tolist()
        return cls(settings, [dataset.cell_names[cell] for cell in dict.fromkeys(cells)], cache)

    def encode(self, dataset: Dataset, last_rows: Integers, visible: NDArray[np.bool_]) -> Examples:
        """The windows that end at these rows. Of other users' rows, only the `visible` are used."""
        if self.settings.model == "pointer":
            return self._candidates(dataset, last_rows, visible)
        return self._sequences(dataset, last_rows)

    def _sequences(self, dataset: Dataset, last_rows: Integers) -> Examples:
        """A cell outside the vocabulary goes in as `len(vocabulary)`, and has no output."""
        unknown = len(self.vocabulary)
        index = {name: number for number, name in enumerate(self.vocabulary)}
        tokens = np.array([index.get(name, unknown) for name in dataset.cell_names], np.int32)
        next_cells = dataset.next_cells[last_rows]
        labels = tokens[next_cells].astype(np.int64)
        return Examples(
            inputs=(tokens[dataset.windows(last_rows + 1, self.settings.n_steps)],),
            choices=np.broadcast_to(np.arange(unknown), (len(last_rows), unknown)),
            names=self.vocabulary,
            labels=np.where((next_cells < 0) | (labels == unknown), -1, labels),
        )

    def _candidates(
        self, dataset: Dataset, last_rows: Integers, visible: NDArray[np.bool_]
    ) -> Examples:
        """One more output, after the candidates', stands for all other cells and names none."""
        n_steps = self.settings.n_steps

        def compute() -> list[Array]:
            return describe(dataset, last_rows, n_steps, visible)

        if self.cache is None:
            candidates, *inputs = compute()
        else:
            key = ("pointer", dataset.digest(), n_steps, last_rows.tobytes(), visible.tobytes())
            candidates, *inputs = cached_arrays(self.cache, key, compute)
        next_cells = dataset.next_cells[last_rows]
        matches = candidates == next_cells[:, None]
        labels = np.where(matches.any(axis=1), matches.argmax(axis=1), CANDIDATES)
        return Examples(
            tuple(inputs), candidates, dataset.cell_names, np.where(next_cells < 0, -1, labels)
        )
