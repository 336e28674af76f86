"""A dataset's three parts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.data.dataset import Dataset, Integers
from mltasks.antenna.settings import Settings


@dataclass(frozen=True, eq=False)
class Part:
    """Some of a dataset's windows, each given by the row that follows it."""

    targets: Integers
    visible: NDArray[np.bool_]  # The rows of this part, of those before it, and of none.
    possible: Integers  # The targets for any `n_steps`, which share what is computed for them.
    trains: bool = False

    def __len__(self) -> int:
        return len(self.targets)


@dataclass(frozen=True)
class Split:
    training: Part
    validation: Part
    test: Part  # Empty, unless `test_share` or the dataset's own split gives it rows.

    @classmethod
    def of(cls, dataset: Dataset, settings: Settings) -> "Split":
        def part(rows: NDArray[np.bool_], visible: NDArray[np.bool_]) -> Part:
            targets, possible = (dataset.targets(rows, steps) for steps in (settings.n_steps, 1))
            return Part(targets, visible, possible, trains=rows is dataset.training)

        testing = dataset.testing(settings.test_share)
        before_validation = dataset.training | dataset.history_only
        return cls(
            part(dataset.training, before_validation),
            part(~before_validation & ~testing, ~testing),
            part(testing, np.ones_like(testing)),
        )
