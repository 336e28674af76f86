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
    visible: NDArray[np.bool_]  # The rows of this part and of those before it, with their history.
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
        validating = ~(dataset.training | dataset.history_only | testing)

        def history_before(later: NDArray[np.bool_]) -> NDArray[np.bool_]:
            """A row that follows one of a later part would be counted together with that."""
            return dataset.history_only & ~dataset.follows(later)

        return cls(
            part(dataset.training, dataset.training | history_before(validating | testing)),
            part(validating, dataset.training | validating | history_before(testing)),
            part(testing, np.ones_like(testing)),
        )

    def problem(self) -> str | None:
        """Why a dataset's own split cannot be trained on, if it cannot."""
        for part, use, mark in (
            (self.training, "train", "train"),
            (self.validation, "validate", "val"),
        ):
            if not len(part):
                return (
                    f"the dataset's split has no row to {use} on. Mark some rows as {mark}, other "
                    "than each user's first."
                )
        return None
