"""The figures that models and baselines have in common."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.data.dataset import Array, Dataset
from mltasks.antenna.split import Part

# The share of each prediction that is spread over all cells, so that no miss costs infinitely much.
_SMOOTHING = 0.01


@dataclass(frozen=True)
class Scorer:
    """Each method takes an array with an entry for every window of a part."""

    moves: NDArray[np.bool_]  # Whether the target differs from the window's last cell.
    cells: int  # How many there are up to the part's end.

    @classmethod
    def of(cls, dataset: Dataset, part: Part) -> "Scorer":
        moves = dataset.cells[part.targets] != dataset.cells[part.targets - 1]
        return cls(moves, len(np.unique(dataset.cells[part.visible])))

    def on_moves(self, hits: NDArray[np.bool_]) -> float | None:
        return float(hits[self.moves].mean()) if self.moves.any() else None

    def log_loss(self, probabilities: Array) -> float:
        """Given the probability that was put on each target."""
        return float(-np.log((1 - _SMOOTHING) * probabilities + _SMOOTHING / self.cells).mean())
