"""Gives the scheduler a step's trials once every step that it needs has finished."""

from collections.abc import Mapping
from dataclasses import replace

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.steps.foreach import expand, is_unexpanded
from mltasks.engine.steps.outputs import gather_outputs
from mltasks.engine.steps.state import StepState, step_states
from mltasks.plan import Trial
from mltasks.record import Attempt


class ReadySteps:
    def __init__(self, folder: SweepFolder, job: Job, latest: Mapping[str, Attempt]) -> None:
        self._folder = folder
        self.job = job  # It grows when a `foreach` is expanded.
        self.latest = dict(latest) if job.plan.steps else {}
        self.is_due = bool(job.plan.steps)  # Whether `advance` may find something new.
        self._awaited: dict[str, set[str]] = {}  # For each trial, those that its step still lacks.
        self._gathered: set[str] = set()

    def note(self, attempt: Attempt) -> None:
        if not self.job.plan.steps:
            return
        self.latest[attempt.trial] = attempt
        awaited = self._awaited.get(attempt.trial, set())
        if attempt.ending == "lost":
            awaited.add(attempt.trial)
        else:
            awaited.discard(attempt.trial)
            self.is_due |= not awaited

    def advance(self) -> Job:
        """The job with only the trials that may run now."""
        steps = step_states(self.job, self.latest)
        for state in _open(steps):
            for name in set(state.step.after) - self._gathered:
                self._gather_outputs(steps[name])
            if is_unexpanded(state):
                self._expand(state)
        self._awaited = {}
        trials: list[Trial] = []
        for state in _open(step_states(self.job, self.latest)):
            awaited = {trial.id for trial in state.trials} - state.results.keys()
            self._awaited |= {trial.id: awaited for trial in state.trials}
            trials += state.trials
        self.is_due = False
        return replace(self.job, plan=replace(self.job.plan, trials=trials))

    def _gather_outputs(self, state: StepState) -> None:
        name = state.step.name
        self._folder.packed_outputs(name).unlink(missing_ok=True)
        gather_outputs(self._folder, state, self._folder.handover / name)
        self._gathered.add(name)

    def _expand(self, state: StepState) -> None:
        job = expand(self.job, state, self._folder)
        # The files are new, so no result that a trial has from earlier ones can stand.
        new = (trial.id for trial in job.plan.trials if trial.step == state.step.name)
        outdated = {trial: self.latest[trial].number for trial in new if trial in self.latest}
        self.job = replace(job, again={**job.again, **outdated})


def _open(steps: Mapping[str, StepState]) -> list[StepState]:
    """Failed steps are among them, since a trial may get another attempt on a healthier node."""
    return [
        state
        for state in steps.values()
        if not state.is_finished and all(steps[name].is_finished for name in state.step.after)
    ]
