"""A dataset in a few figures."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mltasks.antenna.baselines import baselines
from mltasks.antenna.data.dataset import Array
from mltasks.antenna.data.reader import LoadedDataset
from mltasks.antenna.settings import Settings
from mltasks.antenna.split import Split
from rayrig_common.errors import InputError


@dataclass(frozen=True)
class FeatureSummary:
    gaps: int
    lowest: float | None  # None, as is the highest, if every row has a gap.
    highest: float | None

    @classmethod
    def of(cls, values: Array) -> "FeatureSummary":
        known = values[~np.isnan(values)].tolist()
        return cls(len(values) - len(known), min(known, default=None), max(known, default=None))


@dataclass(frozen=True)
class DatasetSummary:
    """Sizes and baselines, for windows of the default length."""

    rows: int
    users: int
    cells: int
    windows: int  # In the validation part.
    baselines: Mapping[str, float]  # Their accuracies.
    known: float  # The share of their targets that occur in the training part.
    first: str | None  # ISO 8601, if the dataset has dates.
    last: str | None
    test_windows: int  # That the dataset's own split marks.
    features: Mapping[str, FeatureSummary]


def summarise(loaded: LoadedDataset) -> DatasetSummary:
    dataset = loaded.dataset
    split = Split.of(dataset, Settings())
    targets = split.validation.targets
    if dataset.marks is not None and (problem := split.problem()):
        raise InputError(f"{loaded.place}: {problem}")
    if not len(targets):
        raise InputError(
            f"{loaded.place}: no user has more than {Settings.n_steps} rows, so there is nothing "
            "to predict. Check the user column, or use a longer dataset."
        )
    first = last = None
    if dataset.times is not None:
        ends = np.array([dataset.times.min(), dataset.times.max()], "datetime64[ms]")
        first, last = np.datetime_as_string(ends, unit="s").tolist()
    return DatasetSummary(
        rows=len(dataset),
        users=len(dataset.user_names),
        cells=len(dataset.cell_names),
        windows=len(targets),
        baselines=baselines(dataset, split.validation).accuracies,
        known=float(np.isin(dataset.cells[targets], dataset.cells[dataset.training]).mean()),
        first=first,
        last=last,
        test_windows=len(split.test),
        features={name: FeatureSummary.of(values) for name, values in dataset.features.items()},
    )
