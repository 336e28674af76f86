"""Windows of a trace as a network takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from mltasks.antenna.data.dataset import Integers

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Examples:
    """Each array has one entry for each window."""

    inputs: tuple[Array, ...]
    choices: Integers  # The cell that each output stands for, as an index into `names`, or -1.
    names: Sequence[str]
    labels: Integers  # The output that should win, or -1 if there is none.

    def __len__(self) -> int:
        return len(self.labels)
