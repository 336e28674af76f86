"""A dataset's three parts, and the figures by which a model is judged on them."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.baselines import baselines
from mltasks.antenna.data.dataset import Dataset, Integers
from mltasks.antenna.settings import Settings
from mltasks.plan import Value


@dataclass(frozen=True, eq=False)
class Part:
    """Some of a dataset's windows."""

    targets: Integers
    visible: NDArray[np.bool_]  # The rows of this part and of those before it.


@dataclass(frozen=True)
class Split:
    training: Part
    validation: Part
    test: Part  # Without targets, unless `test_share` is set.

    @classmethod
    def of(cls, dataset: Dataset, settings: Settings) -> "Split":
        testing = dataset.testing(settings.test_share)
        later = dataset.validation_targets(settings.n_steps)
        return cls(
            Part(dataset.training_targets(settings.n_steps), dataset.training),
            Part(later[~testing[later]], ~testing),
            Part(later[testing[later]], np.ones_like(testing)),
        )


def validation_metrics(dataset: Dataset, split: Split, hits: NDArray[np.bool_]) -> dict[str, Value]:
    """`hits` says, for each target and each of the model's top five cells, whether it is right."""
    targets = split.validation.targets
    cells = dataset.cells[targets]
    moves = cells != dataset.cells[targets - 1]
    accuracy = float(hits[:, 0].mean())
    baseline_scores = asdict(baselines(dataset, targets))
    return {
        "val_accuracy": accuracy,
        **baseline_scores,
        "verdict": _verdict(accuracy, baseline_scores),
        "val_top5_accuracy": float(hits[:, :5].any(axis=1).mean()),
        "val_move_accuracy": float(hits[moves, 0].mean()) if moves.any() else None,
        "val_unseen_share": float(
            np.isin(cells, dataset.cells[dataset.training], invert=True).mean()
        ),
    }


def held_out_metrics(dataset: Dataset, split: Split, hits: NDArray[np.bool_]) -> dict[str, Value]:
    """The model and the baselines on the test part."""
    accuracy = float(hits[:, 0].mean())
    baseline_scores = asdict(baselines(dataset, split.test.targets, after=split.validation.targets))
    return {
        "test_accuracy": accuracy,
        **{f"test_{name}": value for name, value in baseline_scores.items()},
        "test_verdict": _verdict(accuracy, baseline_scores),
    }


def _verdict(accuracy: float, baseline_scores: dict[str, float]) -> str:
    name, best = max(baseline_scores.items(), key=lambda score: score[1])
    if accuracy == best:
        return f"ties with {name}"
    points = abs(accuracy - best) * 100
    return f"{'beats' if accuracy > best else 'loses to'} {name} by {points:.2f} points"
