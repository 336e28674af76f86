"""Windows of a trace as a network takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.dataset import Dataset, Integers

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Examples:
    """Each array has one entry for each window."""

    inputs: tuple[Array, ...]
    choices: Integers  # The cell that each output stands for, as an index into `names`, or -1.
    names: Sequence[str]
    labels: Integers  # The output that names the next cell, or -1 if none does.

    def __len__(self) -> int:
        return len(self.labels)


def training_vocabulary(dataset: Dataset) -> tuple[str, ...]:
    """The training part's cells as they first appear, so later rows cannot affect their order."""
    cells = dict.fromkeys(dataset.cells[dataset.training].tolist())
    return tuple(dataset.cell_names[cell] for cell in cells)


def sequence_examples(
    dataset: Dataset, last_rows: Integers, n_steps: int, vocabulary: Sequence[str]
) -> Examples:
    """The windows that end at these rows, for a network with one output per known cell.

    A cell outside the vocabulary goes in as `len(vocabulary)`, and has no output.
    """
    unknown = len(vocabulary)
    index = {name: number for number, name in enumerate(vocabulary)}
    tokens = np.array([index.get(name, unknown) for name in dataset.cell_names], dtype=np.int32)
    next_cells = dataset.next_cells[last_rows]
    labels = tokens[next_cells].astype(np.int64)
    return Examples(
        inputs=(tokens[dataset.windows(last_rows + 1, n_steps)],),
        choices=np.broadcast_to(np.arange(unknown), (len(last_rows), unknown)),
        names=vocabulary,
        labels=np.where((next_cells < 0) | (labels == unknown), -1, labels),
    )
