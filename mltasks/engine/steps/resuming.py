"""What a launch of a flow can keep of the earlier ones in its run folder."""

import shutil
from collections.abc import Mapping
from dataclasses import replace

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.steps.foreach import is_folded, unfold
from mltasks.engine.steps.handover import givers, lay_out
from mltasks.engine.steps.standing import Standing, standings
from mltasks.record import Attempt


def resumed(job: Job, latest: Mapping[str, Attempt], folder: SweepFolder) -> Job:
    """The job that skips the finished steps, and redoes what failed in the others."""
    job = replace(job, again={}, skipped=())
    steps = standings(job, latest)
    for step in job.plan.steps:
        if is_folded(steps[step.name]) and all(steps[name].is_finished for name in step.after):
            for name in step.after:
                lay_out(folder, steps[name], folder.handover / name)
            job = unfold(job, steps[step.name], folder)
            steps = standings(job, latest)
        if redo := _to_redo(steps[step.name], folder):
            job = replace(job, again={**job.again, **{a.trial: a.number for a in redo}})
            steps = standings(job, latest)
    shutil.rmtree(folder.handover, ignore_errors=True)
    return replace(job, skipped=tuple(name for name in steps if steps[name].is_finished))


def inherited(job: Job, latest: Mapping[str, Attempt]) -> set[str]:
    """The finished trials whose files a scheduler needs if it starts away from the run folder."""
    steps = standings(job, latest)
    left = [standing for standing in steps.values() if not standing.is_finished]
    needed = [steps[name] for name in {name for each in left for name in each.step.after}]
    return {t.id for standing in needed for t in givers(standing) if t.id in standing.results}


def _to_redo(standing: Standing, folder: SweepFolder) -> list[Attempt]:
    """Failures, unless a sweep has finished without them, and outputs that have been deleted."""
    gone = {trial.id for trial in givers(standing) if not folder.trial(trial.id).is_dir()}
    return [
        result
        for result in standing.results.values()
        if result.trial in gone or (result.ending == "failed" and not standing.is_finished)
    ]
