"""What a launch of a flow can keep of the earlier ones in its run folder."""

import shutil
from collections.abc import Mapping
from dataclasses import replace

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.steps.foreach import expand, is_unexpanded
from mltasks.engine.steps.outputs import gather_outputs, output_trials
from mltasks.engine.steps.state import StepState, step_states
from mltasks.record import Attempt


def resumed(job: Job, latest: Mapping[str, Attempt], folder: SweepFolder) -> Job:
    """The job that skips the finished steps, and redoes what failed in the others."""
    # A sweep that has finished keeps its failures, so only other results stay marked to redo.
    again = {t: number for t, number in job.again.items() if latest[t].ending != "failed"}
    job = replace(job, again=again, skipped=())
    steps = step_states(job, latest)
    for step in job.plan.steps:
        if is_unexpanded(steps[step.name]) and all(steps[name].is_finished for name in step.after):
            for name in step.after:
                gather_outputs(folder, steps[name], folder.handover / name)
            job = expand(job, steps[step.name], folder)
            steps = step_states(job, latest)
        if redo := _to_redo(steps[step.name], folder):
            job = replace(job, again={**job.again, **{a.trial: a.number for a in redo}})
            steps = step_states(job, latest)
    shutil.rmtree(folder.handover, ignore_errors=True)
    return replace(job, skipped=tuple(name for name in steps if steps[name].is_finished))


def inherited(job: Job, latest: Mapping[str, Attempt]) -> set[str]:
    """The finished trials whose files a scheduler needs if it starts away from the run folder."""
    steps = step_states(job, latest)
    left = [state for state in steps.values() if not state.is_finished]
    needed = [steps[name] for name in {name for each in left for name in each.step.after}]
    return {t.id for state in needed for t in output_trials(state) if t.id in state.results}


def _to_redo(state: StepState, folder: SweepFolder) -> list[Attempt]:
    """Failures, unless a sweep has finished without them, and outputs that have been deleted."""
    gone = {trial.id for trial in output_trials(state) if not folder.trial(trial.id).is_dir()}
    failed = set() if state.is_finished else {trial.id for trial in state.failures}
    redone = gone | failed
    return [result for result in state.results.values() if result.trial in redone]
