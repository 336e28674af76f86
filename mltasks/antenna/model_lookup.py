"""Which saved model a path means."""

from dataclasses import dataclass, replace
from pathlib import Path

from mltasks.antenna.saved_model import MODEL_FILE
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import read_record
from mltasks.goal import Goal
from mltasks.results.combinations import Combination, combinations_in
from mltasks.results.trial_results import goal_among
from rayrig_common.errors import InputError


@dataclass(frozen=True)
class FoundModel:
    file: Path
    goal: Goal | None = None  # For a run folder, what ranked its combinations,
    best: Combination | None = None  # and the one that the model is of.


def find_model(path: Path, metric: str | None = None) -> FoundModel:
    """The model file at this path, in this trial's folder, or of this run folder's best trial."""
    if not SweepFolder(path).journal.is_file():
        found = FoundModel(_model_file(path))
        if metric is not None:
            raise InputError(
                f"--metric chooses among the trials of a run folder, and {path} is one model. "
                "Name the run folder, or leave --metric out."
            )
        return found
    record = read_record(path)
    if metric is not None:
        record = replace(record, goal=goal_among([record], metric))
    if not (ranking := [each for each in combinations_in(record) if each.ranked]):
        raise InputError(f"{path} has no finished trial yet. Wait for one, or sweep again.")
    return FoundModel(
        _model_file(SweepFolder(path).trial(ranking[0].best.id)), record.goal, ranking[0]
    )


def _model_file(path: Path) -> Path:
    file = path / MODEL_FILE if path.is_dir() else path
    if not (file.is_file() and file.suffix == ".keras"):
        raise InputError(
            f"{file} {'is not a model' if file.exists() else 'does not exist'}. Give the run "
            f"folder of a sweep with the built-in trainer, a trial's folder, or its {MODEL_FILE}."
        )
    return file
