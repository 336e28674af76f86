"""Lets the scheduler at a step's trials once every step that it needs has finished."""

from collections.abc import Mapping
from dataclasses import replace

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.steps.foreach import is_folded, unfold
from mltasks.engine.steps.handover import lay_out
from mltasks.engine.steps.standing import Standing, standings
from mltasks.plan import Trial
from mltasks.record import Attempt


class Gate:
    def __init__(self, folder: SweepFolder, job: Job, latest: Mapping[str, Attempt]) -> None:
        self._folder = folder
        self.job = job  # It grows when a `foreach` is unfolded.
        self.latest = dict(latest) if job.plan.steps else {}
        self.is_due = bool(job.plan.steps)  # Whether `advance` may find something new.
        self._awaited: dict[str, set[str]] = {}  # For each trial, those that its step still lacks.
        self._handed_over: set[str] = set()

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
        steps = standings(self.job, self.latest)
        for standing in _open(steps):
            for name in set(standing.step.after) - self._handed_over:
                self._hand_over(steps[name])
            if is_folded(standing):
                self._unfold(standing)
        self._awaited = {}
        trials: list[Trial] = []
        for standing in _open(standings(self.job, self.latest)):
            awaited = {trial.id for trial in standing.trials} - standing.results.keys()
            self._awaited |= {trial.id: awaited for trial in standing.trials}
            trials += standing.trials
        self.is_due = False
        return replace(self.job, plan=replace(self.job.plan, trials=trials))

    def _hand_over(self, standing: Standing) -> None:
        name = standing.step.name
        self._folder.packed_outputs(name).unlink(missing_ok=True)
        lay_out(self._folder, standing, self._folder.handover / name)
        self._handed_over.add(name)

    def _unfold(self, standing: Standing) -> None:
        job = unfold(self.job, standing, self._folder)
        # The files are new, so no result that a trial has from earlier ones can stand.
        new = (trial.id for trial in job.plan.trials if trial.step == standing.step.name)
        outdated = {trial: self.latest[trial].number for trial in new if trial in self.latest}
        self.job = replace(job, again={**job.again, **outdated})


def _open(steps: Mapping[str, Standing]) -> list[Standing]:
    """Failed steps are among them, since a trial may get a second go on a sounder node."""
    return [
        standing
        for standing in steps.values()
        if not standing.is_finished and all(steps[name].is_finished for name in standing.step.after)
    ]
