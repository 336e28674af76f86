"""A finished step's outputs as one folder: what later steps see, and the user too."""

import json
import shutil
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.steps.standing import Standing
from mltasks.engine.transfer import link_or_copy
from mltasks.plan import Trial


def givers(standing: Standing) -> list[Trial]:
    """The trials whose files are the step's outputs."""
    if standing.step.grid is None:
        return list(standing.trials)
    return [best] if (best := standing.best()) else []


def lay_out(folder: SweepFolder, standing: Standing, target: Path) -> None:
    """Make `target` anew. Each file of a `foreach` gets a folder in it."""
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for trial in givers(standing):
        inner = target / trial.part if standing.step.foreach and trial.part else target
        _link_outputs(folder.trial(trial.id), inner)
        if standing.step.grid:
            (target / "best.json").unlink(missing_ok=True)  # It may be a link to the trial's own.
            (target / "best.json").write_text(json.dumps(_best(standing), indent=2) + "\n")


def _best(standing: Standing) -> dict[str, object]:
    goal, best = standing.goal, standing.ranking[0]
    assert goal
    return {
        "trial": best.best.id,
        "row": best.best.row,
        "params": best.best.params,
        "metrics": standing.results[best.best.id].metrics,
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
