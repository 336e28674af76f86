"""Next cells from a saved model."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mltasks.antenna.data.dataset import Dataset
from mltasks.antenna.encoder import Encoder
from mltasks.antenna.evaluation import held_out_metrics, validation_metrics
from mltasks.antenna.examples import Examples
from mltasks.antenna.inference import Inference
from mltasks.antenna.networks import build_network
from mltasks.antenna.saved_model import ModelCard
from mltasks.antenna.settings import Settings
from mltasks.antenna.split import Part, Split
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
    validation: Sequence[PredictedCell]  # For each window of these two parts.
    test: Sequence[PredictedCell]
    metrics: Mapping[str, Value]  # Empty if there are no validation windows.


def forecast(model_file: Path, card: ModelCard, dataset: Dataset, top: int) -> Forecast:
    """Apply a model to a dataset, which need not be the one that it was trained on."""
    settings = Settings.from_params(card.params)
    encoder = Encoder(dataset, settings, card.vocabulary)
    split = Split.of(dataset, settings)
    has_window = dataset.positions + 1 >= dataset.least_history(settings.n_steps)
    after_ends = np.flatnonzero((dataset.next_cells < 0) & has_window) + 1
    future = Part(after_ends, np.ones(len(dataset), dtype=bool), after_ends)
    upcoming, validation = map(encoder.encode, (future, split.validation))

    network = build_network(settings, upcoming)
    try:
        network.load_weights(model_file)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        raise InputError(
            f"{model_file} is damaged, or is not the model that the .json file beside it "
            "describes. Copy both from the trial's folder."
        ) from None
    inference = Inference(network, settings, upcoming.choices)

    metrics: dict[str, Value] = {}
    if len(validation):
        metrics |= validation_metrics(dataset, split, inference.score(validation).outcomes)
    of_test: list[PredictedCell] = []
    if len(split.test):
        test = encoder.encode(split.test)
        of_test += _predicted_cells(inference, test, split.test, top)
        metrics |= held_out_metrics(dataset, split, inference.score(test).outcomes)
    return Forecast(
        upcoming=list(_predicted_cells(inference, upcoming, future, top)),
        validation=list(_predicted_cells(inference, validation, split.validation, top)),
        test=of_test,
        metrics=metrics,
    )


def _predicted_cells(
    inference: Inference, examples: Examples, part: Part, top: int
) -> Iterator[PredictedCell]:
    if not len(examples):
        return
    outputs, probabilities = inference.likeliest(examples, top)
    for window, target in enumerate(part.targets.tolist()):
        for place, cell in enumerate(examples.cells(window, outputs[window].tolist())):
            if cell is not None:
                yield PredictedCell(
                    target - 1, place + 1, cell, float(probabilities[window, place])
                )
