"""The figures by which a model is judged on a dataset's validation and test parts."""

from dataclasses import asdict, dataclass

import numpy as np

from mltasks.antenna.baselines import baselines
from mltasks.antenna.data.dataset import Array, Dataset
from mltasks.antenna.scores import Scorer
from mltasks.antenna.split import Part, Split
from mltasks.plan import Value


@dataclass(frozen=True, eq=False)
class Outcomes:
    """How a model did on each window of a part."""

    ranks: Array  # Of the true cell, from 1. Infinite if the model has no output for it.
    handover_ranks: Array  # The same, leaving out the cell that the phone is on.
    probabilities: Array  # Of the true cell. NaN if the model's outputs are no probabilities.

    @property
    def accuracy(self) -> float:
        return float((self.ranks == 1).mean())


def validation_metrics(dataset: Dataset, split: Split, outcomes: Outcomes) -> dict[str, Value]:
    part = split.validation
    to_beat = baselines(dataset, part)
    unseen = np.isin(dataset.cells[part.targets], dataset.cells[dataset.training], invert=True)
    return {
        "val_accuracy": outcomes.accuracy,
        **to_beat.accuracies,
        "verdict": _verdict(outcomes.accuracy, to_beat.accuracies),
        **_prefixed("val", _other_figures(dataset, part, outcomes)),
        "val_unseen_share": float(unseen.mean()),
        **asdict(to_beat),
    }


def held_out_metrics(dataset: Dataset, split: Split, outcomes: Outcomes) -> dict[str, Value]:
    """The model and the baselines on the test part."""
    to_beat = baselines(dataset, split.test, after=split.validation)
    figures = {
        "accuracy": outcomes.accuracy,
        **to_beat.accuracies,
        "verdict": _verdict(outcomes.accuracy, to_beat.accuracies),
        **_other_figures(dataset, split.test, outcomes),
        **asdict(to_beat),
    }
    return _prefixed("test", figures)


def _other_figures(dataset: Dataset, part: Part, outcomes: Outcomes) -> dict[str, Value]:
    scorer, ranks = Scorer.of(dataset, part), outcomes.ranks
    log_loss = scorer.log_loss(outcomes.probabilities)
    return {
        "top5_accuracy": float((ranks <= 5).mean()),
        "top10_accuracy": float((ranks <= 10).mean()),
        "mrr": float((1 / ranks).mean()),
        "move_accuracy": scorer.on_moves(ranks == 1),
        "handover_accuracy": scorer.on_moves(outcomes.handover_ranks == 1),
        "log_loss": None if np.isnan(log_loss) else log_loss,
    }


def _prefixed(prefix: str, figures: dict[str, Value]) -> dict[str, Value]:
    return {f"{prefix}_{name}": value for name, value in figures.items()}


def _verdict(accuracy: float, baseline_scores: dict[str, float]) -> str:
    name, best = max(baseline_scores.items(), key=lambda score: score[1])
    if accuracy == best:
        return f"ties with {name}"
    points = abs(accuracy - best) * 100
    return f"{'beats' if accuracy > best else 'loses to'} {name} by {points:.2f} points"
