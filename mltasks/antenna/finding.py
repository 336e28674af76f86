"""Which saved model a path means."""

from pathlib import Path

from mltasks.antenna.saved import MODEL_FILE
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import read_record
from mltasks.errors import InputError
from mltasks.results.outcomes import outcomes_of


def find_model(path: Path) -> Path:
    """The model file at this path, in this trial's folder, or of this run folder's best trial."""
    if SweepFolder(path).journal.is_file():
        path = SweepFolder(path).trial(_best_trial(path))
    file = path / MODEL_FILE if path.is_dir() else path
    if not (file.is_file() and file.suffix == ".keras"):
        raise InputError(
            f"{file} {'is not a model' if file.exists() else 'does not exist'}. Give the run "
            f"folder of a sweep with the built-in trainer, a trial's folder, or its {MODEL_FILE}."
        )
    return file


def _best_trial(folder: Path) -> str:
    """As in the results, repeats are ranked by their mean. Of those, it is the best seed."""
    first = [each for each in outcomes_of(read_record(folder)) if each.ranking == 1]
    if not first:
        raise InputError(f"{folder} has no finished trial yet. Wait for one, or sweep again.")
    return max(first, key=lambda each: each.score or 0).trial.id
