"""`rayrig.predict`: apply a model of the built-in trainer to a dataset."""

from __future__ import annotations

import importlib.util
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rayrig.sweeps.progress import Best
from rayrig_common.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from pandas import DataFrame

    from mltasks.antenna.data.dataset import Dataset
    from mltasks.antenna.data.options import DatasetOptions
    from mltasks.antenna.data.reader import LoadedDataset
    from mltasks.antenna.predictor import PredictedCell
    from mltasks.plan import Value


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's output for a dataset. The tables have a row for each of the likeliest cells."""

    model: Path
    # Where each user goes after the dataset ends: user, rank, cell, probability.
    next_cells: DataFrame = field(repr=False)
    # The same for each validation window, with the target's `position` among its user's rows
    # (from 0) and the `actual` cell.
    windows: DataFrame = field(repr=False)
    metrics: Mapping[str, Value]  # As in a sweep's results. Empty if no window validates.
    notices: Sequence[str]
    best: Best | None = None  # For a run folder, the combination that the model is of.
    test_windows: DataFrame | None = field(default=None, repr=False)  # If there is a test part.


def predict(
    model: str | Path,
    trace: str | Path,
    *,
    top: int = 5,
    cell: str | int | Sequence[str | int] | None = None,
    user: str | int | None = None,
    time: str | int | Sequence[str | int] | None = None,
    separator: str | None = None,
    metric: str | None = None,
) -> Prediction:
    """Apply a trained model to the dataset file `trace`, as `rayrig predict` does.

    `model` is a model.keras, a trial's folder, or a run folder for its best trial, by `metric`
    if that is given. The file is read with the columns that were used in training, unless others
    are given here, by name or by number from 1.
    """
    from mltasks.antenna.data.options import DatasetOptions
    from mltasks.antenna.model_lookup import find_model
    from mltasks.antenna.saved_model import ModelCard
    from mltasks.antenna.settings import Settings
    from mltasks.s3.address import refuse_address
    from mltasks.s3.copies import local_data

    if top < 1:
        raise InputError(f"--top is {top}. Ask for at least one cell.")
    refuse_address(model, "the model")
    found = find_model(Path(model), metric)
    card = ModelCard.read(found.file)
    trained = DatasetOptions.from_params(card.params)
    options = replace(
        trained,
        cell=_columns(cell) or trained.cell,
        user="+".join(_columns(user)) or trained.user,
        time=_columns(time) or trained.time,
        separator=separator or trained.separator,
        keep_other_times=trained.keep_other_times and card.other_times,
    )
    read = _read(local_data(trace), options)
    # By their names in training, which say which of them are coordinates.
    features = dict(zip(card.features, read.dataset.features.values(), strict=True))
    dataset = replace(read.dataset, features=features)
    settings = Settings.from_params(card.params)
    n_steps = dataset.least_history(settings.n_steps)
    if dataset.positions.max() + 1 < n_steps:
        raise InputError(
            f"{read.place}: no user has the {n_steps} rows that this model looks at. "
            "Give a longer dataset."
        )
    notices = [*read.notices, *_check_cells(read, card.vocabulary, has_copy=settings.copy)]
    notices += [
        f'{read.place}: the feature "{name}" is empty, so the model has to do without it.'
        for name in dataset.empty_features()
    ]
    if importlib.util.find_spec("tensorflow") is None:
        raise InputError("Predicting needs TensorFlow. Install rayrig with its [train] extra.")

    from mltasks.antenna.predictor import forecast

    if dataset.offsets is not None and not card.offsets:
        dataset = replace(dataset, offsets=None)
        notices.append(
            f"{read.place}: the times have offsets, but this model learnt the time of day without "
            "any, so it is given them in UTC. For local time, train it on data with offsets."
        )
    elif dataset.offsets is None and card.offsets:
        notices.append(
            f"{read.place}: the times have no offset from UTC, but this model learnt the local "
            "time of day. Unless they are local, write them as 2024-01-31T09:30:00+09:00."
        )
    result = forecast(found.file, card, dataset, top)
    next_cells = _table(dataset, result.upcoming).drop(columns=["position", "actual"])
    if short := len(dataset.user_names) - next_cells["user"].nunique():
        notices.append(f"{read.place}: users left out for having under {n_steps} rows: {short}.")
    windows = _table(dataset, result.validation)
    if found.goal and (warning := found.goal.warning()):
        notices.append(warning)
    best = None
    if found.goal and found.best and found.best.ranked:
        best = Best.of(found.best.ranked, found.goal, found.best.description)
    test_windows = _table(dataset, result.test) if result.test else None
    return Prediction(found.file, next_cells, windows, result.metrics, notices, best, test_windows)


def _read(file: Path, options: DatasetOptions) -> LoadedDataset:
    """New data needs the model's features, but not its split."""
    import numpy as np

    from mltasks.antenna.data.dataset import Mark
    from mltasks.antenna.data.options import MissingColumnError
    from mltasks.antenna.data.reader import DatasetReader

    reader = DatasetReader(file)
    try:
        return reader.read(options)
    except MissingColumnError as error:
        if error.option != "split":
            needs = f'This model was trained with the features "{options.features}".'
            raise InputError(f"{error} {needs}") from None
    read = reader.read(replace(options, split=None))
    notice = (
        f'{read.place}: there is no column "{options.split}" for the split, so the model is '
        "scored on the last quarter of each user's rows."
    )
    # Marked, so that short windows count as they did in training.
    marks = np.where(read.dataset.training, Mark.TRAIN, Mark.VALIDATE).astype(np.int8)
    return replace(
        read, dataset=replace(read.dataset, marks=marks), notices=[*read.notices, notice]
    )


def _check_cells(read: LoadedDataset, known: Sequence[str], *, has_copy: bool) -> Iterator[str]:
    """With `copy`, a model can do without its vocabulary, and there is only a notice."""
    if known and set(known).isdisjoint(read.dataset.cell_names):
        problem = (
            f"{read.place}: the model knows none of these cells. They look like "
            f'"{read.dataset.cell_names[0]}", and its own like "{known[0]}". '
            "Name the right column with --cell."
        )
        if not has_copy:
            raise InputError(problem)
        yield f"{problem} If it is the right one, the model goes by its candidates alone."


def _columns(given: str | int | Sequence[str | int] | None) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int) else given or ()))


def _table(dataset: Dataset, predicted: Sequence[PredictedCell]) -> DataFrame:
    import pandas as pd

    rows = [
        (
            dataset.user_names[dataset.users[each.after]],
            dataset.positions[each.after] + 1,
            dataset.cell_names[dataset.next_cells[each.after]],
            each.rank,
            each.cell,
            each.probability,
        )
        for each in predicted
    ]
    return pd.DataFrame(rows, columns=["user", "position", "actual", "rank", "cell", "probability"])
