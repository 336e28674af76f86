"""What a model has to beat: three predictors that need no training run."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mltasks.antenna.data.dataset import Dataset, Integers


@dataclass(frozen=True)
class Baselines:
    """Accuracies on the same windows as a model's."""

    repeat_last: float
    markov: float
    markov_online: float


def baselines(dataset: Dataset, targets: Integers, *, after: Integers | None = None) -> Baselines:
    """Score the baselines on these validation rows, of which there must be at least one.

    The online model first learns the rows that they come `after`.
    """
    chain = _MarkovChain()
    for cell, successor in _moves(dataset, dataset.training_targets(1)):
        chain.learn(cell, successor)

    hits = sum(chain.predict(cell) == successor for cell, successor in _moves(dataset, targets))
    for cell, successor in () if after is None else _moves(dataset, after):
        chain.learn(cell, successor)
    online_hits = 0
    for cell, successor in _moves(dataset, targets):
        online_hits += chain.predict(cell) == successor
        chain.learn(cell, successor)

    return Baselines(
        repeat_last=float(np.mean(dataset.cells[targets] == dataset.cells[targets - 1])),
        markov=hits / len(targets),
        markov_online=online_hits / len(targets),
    )


def _moves(dataset: Dataset, targets: Integers) -> Iterable[tuple[int, int]]:
    return zip(dataset.cells[targets - 1].tolist(), dataset.cells[targets].tolist(), strict=True)


class _MarkovChain:
    """Predicts a cell's most frequent successor; of equals, the one that was seen first."""

    def __init__(self) -> None:
        self._ranks: dict[tuple[int, int], tuple[int, int]] = {}  # Count, then earliest.
        self._best: dict[int, int] = {}

    def learn(self, cell: int, successor: int) -> None:
        count, first_seen = self._ranks.get((cell, successor), (0, -len(self._ranks)))
        rank = self._ranks[cell, successor] = (count + 1, first_seen)
        if rank > self._ranks[cell, self._best.setdefault(cell, successor)]:
            self._best[cell] = successor

    def predict(self, cell: int) -> int:
        return self._best.get(cell, cell)
