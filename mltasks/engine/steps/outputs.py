"""A finished step's outputs as one folder: what later steps see, and the user too."""

import json
import shutil
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.steps.state import StepState
from mltasks.plan import Trial
from rayrig_common.file_cache import link_or_copy


def output_trials(state: StepState) -> list[Trial]:
    """The trials whose files are the step's outputs."""
    if state.step.grid is None:
        return list(state.trials)
    return [best] if (best := state.best()) else []


def gather_outputs(folder: SweepFolder, state: StepState, target: Path) -> None:
    """Make `target` anew. Each file of a `foreach` gets a folder in it."""
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for trial in output_trials(state):
        inner = target / trial.part if state.step.foreach and trial.part else target
        _link_outputs(folder.trial(trial.id), inner)
        if state.step.grid:
            (target / "best.json").unlink(missing_ok=True)  # It may be a link to the trial's own.
            (target / "best.json").write_text(json.dumps(_best(state), indent=2) + "\n")


def _best(state: StepState) -> dict[str, object]:
    goal, best = state.goal, state.ranking[0]
    assert goal
    return {
        "trial": best.best.id,
        "row": best.best.row,
        "params": best.best.params,
        "metrics": state.results[best.best.id].metrics,
        "metric": goal.metric,
        "value": best.mean,
        "direction": goal.direction,
        "assumed": goal.is_assumed,
        "seeds": len(best.values),
        "planned_seeds": len(best.trials),
    }


def _link_outputs(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(
            source,
            target,
            ignore=lambda parent, _: ["log.txt"] if Path(parent) == source else [],
            copy_function=link_or_copy,
            dirs_exist_ok=True,
        )
