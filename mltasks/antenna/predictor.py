"""Next cells from a saved model."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mltasks.antenna.data.dataset import Dataset, Integers
from mltasks.antenna.evaluation import Part, Split, held_out_metrics, validation_metrics
from mltasks.antenna.examples import Encoder, Examples
from mltasks.antenna.inference import Inference
from mltasks.antenna.networks import build_network
from mltasks.antenna.saved_model import ModelCard
from mltasks.antenna.settings import Settings
from mltasks.plan import Value
from rayrig_common.errors import InputError


@dataclass(frozen=True, slots=True)
class PredictedCell:
    """One of the cells that may follow a row."""

    after: int  # The row, as an index into the dataset.
    rank: int  # From 1.
    cell: str
    probability: float


@dataclass(frozen=True)
class Forecast:
    upcoming: Sequence[PredictedCell]  # After the last row of each user who has a full window.
    validation: Sequence[PredictedCell]  # For each validation window.
    metrics: Mapping[str, Value]  # Empty if there are no validation windows.


def forecast(model_file: Path, card: ModelCard, dataset: Dataset, top: int) -> Forecast:
    """Apply a model to a dataset, which need not be the one that it was trained on."""
    settings = Settings.from_params(card.params)
    encoder = Encoder(settings, card.vocabulary)
    split = Split.of(dataset, settings)
    ends = np.flatnonzero((dataset.next_cells < 0) & (dataset.positions >= settings.n_steps - 1))
    future = Part(ends + 1, np.ones(len(dataset), dtype=bool))
    upcoming, validation = (
        encoder.encode(dataset, part.targets - 1, part.visible)
        for part in (future, split.validation)
    )

    network = build_network(settings, upcoming)
    try:
        network.load_weights(model_file)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        raise InputError(
            f"{model_file} is damaged, or is not the model that the .json file beside it "
            "describes. Copy both from the trial's folder."
        ) from None
    inference = Inference(network, settings, upcoming.choices.shape[1], top=max(top, 5))

    metrics: dict[str, Value] = {}
    if len(validation):
        metrics |= validation_metrics(dataset, split, inference.score(validation).hits)
    if len(split.test.targets):
        test = encoder.encode(dataset, split.test.targets - 1, split.test.visible)
        metrics |= held_out_metrics(dataset, split, inference.score(test).hits)
    return Forecast(
        upcoming=list(_predicted_cells(inference, upcoming, ends, top)),
        validation=list(_predicted_cells(inference, validation, split.validation.targets - 1, top)),
        metrics=metrics,
    )


def _predicted_cells(
    inference: Inference, examples: Examples, last_rows: Integers, top: int
) -> Iterator[PredictedCell]:
    if not len(examples):
        return
    likeliest = inference.rank(examples, np.arange(len(examples)))
    cells = np.take_along_axis(examples.choices, likeliest.outputs[:, :top], axis=1)
    for window, place in np.argwhere(cells >= 0).tolist():
        yield PredictedCell(
            after=int(last_rows[window]),
            rank=place + 1,
            cell=examples.names[cells[window, place]],
            probability=float(likeliest.probabilities[window, place]),
        )
