"""A dataset's windows as the examples that the chosen model takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mltasks.antenna.data.dataset import Array, Dataset, Integers
from mltasks.antenna.split import Part

Source = Callable[[Integers], Array]  # Gives one input of the windows at these indices.


def in_windows(dataset: Dataset, part: Part, n_steps: int, column: Array) -> Source:
    """For an input that has an entry for each of the dataset's rows."""
    return lambda windows: column[dataset.windows(part.targets[windows] - 1, n_steps)]


@dataclass(frozen=True, eq=False)
class Examples:
    """Each array has an entry for each window.

    A network has an output for each of a window's candidates, and then one for each cell of its
    vocabulary. Where there are candidates, a last output stands for all the cells left over.
    """

    sources: Mapping[str, Source]  # By the name of the network's input, in their order.
    candidates: Array  # Indices into `names`, padded with -1.
    names: Sequence[str]
    vocabulary: Sequence[str]
    labels: Integers  # The output that should win, or -1 if there is none.
    plain_labels: Integers  # The same in the vocabulary alone, or -1 if it is not to be learnt.
    present: Integers  # The output for the cell that the phone is on, or -1.
    left_over: Integers  # How many cells share the last output.

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def choices(self) -> int:
        """How many outputs may name a cell."""
        return int(self.candidates.shape[1]) + len(self.vocabulary)

    @property
    def layout(self) -> dict[str, tuple[tuple[int, ...], str]]:
        """Each input's shape for one window, and its type."""
        empty = {name: source(np.zeros(0, np.int64)) for name, source in self.sources.items()}
        return {name: (array.shape[1:], array.dtype.name) for name, array in empty.items()}

    def inputs(self, windows: Integers) -> list[Array]:
        return [source(windows) for source in self.sources.values()]

    def cells(self, window: int, outputs: Iterable[int]) -> list[str | None]:
        """None stands for padding, and for a cell of the vocabulary that is also a candidate."""
        listed = [
            self.names[cell] if cell >= 0 else None for cell in self.candidates[window].tolist()
        ]

        def cell(output: int) -> str | None:
            if output < len(listed):
                return listed[output]
            name = self.vocabulary[output - len(listed)]
            return None if name in listed else name

        return list(map(cell, outputs))
