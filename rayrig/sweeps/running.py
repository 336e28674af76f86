"""The trials that are running, with how far each has come."""

import time
from collections import Counter
from functools import cached_property

from mltasks.engine import live
from mltasks.engine.folder import SweepFolder
from mltasks.engine.heard import last_heard
from mltasks.engine.job import Job
from mltasks.engine.policy.epochs import planned_epochs
from mltasks.goal import Goal
from mltasks.plan import Plan, Trial
from mltasks.record import Attempt
from mltasks.results.labels import Descriptions
from rayrig.sweeps.progress import RunningTrial

_READ_SECONDS = 0.5  # Between two reads of a curve,
_SECONDS_PER_CURVE = 0.005  # or so many for each, if that is longer.


class Labels:
    """A different label for each of a plan's trials, by id."""

    def __init__(self, plan: Plan) -> None:
        self._trials = {trial.id: trial for trial in reversed(plan.trials)}
        self._gridless = {step.name for step in plan.steps if step.grid is None}
        self.descriptions = Descriptions.of(plan)

    def __contains__(self, trial: str) -> bool:
        return trial in self._trials

    def __getitem__(self, trial: str) -> str:
        if trial not in self._trials:  # An edit has taken it out.
            return trial
        name = self._name(self._trials[trial])
        return name if self._uses[name] == 1 else f"{name} ({trial})"

    def trial(self, trial: str) -> Trial:
        return self._trials[trial]

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(map(self._name, self._trials.values()))

    def _name(self, trial: Trial) -> str:
        is_described = trial.step in self._gridless or self.descriptions.of_combination(trial.id)
        parts = ["" if is_described else f"row {trial.row}", self.descriptions.of_trial(trial.id)]
        return ": ".join(filter(None, [trial.step, ", ".join(filter(None, parts))]))


class RunningTrials:
    """Is told of every attempt, and reads the curves of those that run."""

    def __init__(self, folder: SweepFolder, job: Job) -> None:
        self._folder = folder
        self._attempts: dict[str, Attempt] = {}
        self._known: dict[str, RunningTrial] = {}
        self._read_at = self._clock_ahead = 0.0
        self.replan(job)

    def replan(self, job: Job) -> None:
        self._job, self.labels = job, Labels(job.plan)
        self._known.clear()

    def note(self, attempt: Attempt) -> None:
        self._known.pop(attempt.trial, None)
        if attempt.ending is None:
            self._attempts[attempt.trial] = attempt
        else:
            self._attempts.pop(attempt.trial, None)

    def now(self, goal: Goal | None) -> tuple[RunningTrial, ...]:
        """Those that have run longest come first."""
        pause = max(_READ_SECONDS, len(self._attempts) * _SECONDS_PER_CURVE)
        if time.monotonic() > self._read_at + pause:
            self._read_at = time.monotonic()
            self._known.clear()
            heard = last_heard(self._folder) if self._job.inventory else None
            self._clock_ahead = heard.clock_ahead if heard else 0
        planned = [each for each in self._attempts.values() if each.trial in self.labels]
        for attempt in (each for each in planned if each.trial not in self._known):
            self._known[attempt.trial] = self._describe(attempt, goal)
        return tuple(self._known[attempt.trial] for attempt in planned)

    def _describe(self, attempt: Attempt, goal: Goal | None) -> RunningTrial:
        trial, point = self.labels.trial(attempt.trial), live.last_point(self._folder, attempt)
        epoch = point.pop("epoch", None)
        if goal is None or goal.metric not in point:
            goal = Goal.guess(point)
        return RunningTrial(
            trial=trial.id,
            label=self.labels[trial.id],
            node=attempt.node,
            seconds=max(0, time.time() + self._clock_ahead - attempt.started),
            epoch=epoch,
            epochs=planned_epochs(trial),
            metric=goal.metric if goal else None,
            value=point[goal.metric] if goal else None,
        )
