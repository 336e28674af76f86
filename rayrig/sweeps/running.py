"""The trials that are running, with how far each has come."""

import time
from collections import defaultdict

from mltasks.engine import live
from mltasks.engine.folder import SweepFolder
from mltasks.engine.heard import last_heard
from mltasks.engine.job import Job
from mltasks.engine.policy.epochs import planned_epochs
from mltasks.goal import Goal
from mltasks.plan import Plan, Trial
from mltasks.record import Attempt
from mltasks.results.trial_results import choice_of
from rayrig.sweeps.progress import RunningTrial

_READ_SECONDS = 0.5  # Between two reads of a curve,
_SECONDS_PER_CURVE = 0.005  # or so many for each, if that is longer.
_COMPARED = 200  # Of a row's trials, to find the columns in which they differ.


class Labels:
    """Short names of a plan's trials, by id. One that its row does not identify has its id too."""

    def __init__(self, plan: Plan) -> None:
        self._trials = {trial.id: trial for trial in reversed(plan.trials)}
        self._gridless = {step.name for step in plan.steps if step.grid is None}
        self._namesakes: dict[str, list[Trial]] = defaultdict(list)
        for trial in plan.trials:
            self._namesakes[self._place(trial)].append(trial)

    def __contains__(self, trial: str) -> bool:
        return trial in self._trials

    def __getitem__(self, trial: str) -> str:
        if trial not in self._trials:  # An edit has taken it out.
            return trial
        place = self._place(self._trials[trial])
        return place if len(self._namesakes[place]) == 1 else f"{place} {trial}"

    def trial(self, trial: str) -> Trial:
        return self._trials[trial]

    def choice(self, trial: Trial) -> str:
        """What it took from its row's cells with several values."""
        others = self._namesakes[self._place(trial)]
        return choice_of(trial, [*others[:_COMPARED], others[-1]])

    def _place(self, trial: Trial) -> str:
        row = None if trial.step in self._gridless else f"row {trial.row}"
        return " ".join(filter(None, [trial.step, row]))


class RunningTrials:
    """Is told of every attempt, and reads the curves of those that run."""

    def __init__(self, folder: SweepFolder, job: Job) -> None:
        self._folder = folder
        self._attempts: dict[str, Attempt] = {}
        self._known: dict[str, RunningTrial] = {}
        self._read_at = self._clock_ahead = 0.0
        self.replan(job)

    def replan(self, job: Job) -> None:
        self._job, self._labels = job, Labels(job.plan)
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
        planned = [each for each in self._attempts.values() if each.trial in self._labels]
        for attempt in (each for each in planned if each.trial not in self._known):
            self._known[attempt.trial] = self._describe(attempt, goal)
        return tuple(self._known[attempt.trial] for attempt in planned)

    def _describe(self, attempt: Attempt, goal: Goal | None) -> RunningTrial:
        trial, point = self._labels.trial(attempt.trial), live.last_point(self._folder, attempt)
        epoch = point.pop("epoch", None)
        if goal is None or goal.metric not in point:
            goal = Goal.guess(point)
        return RunningTrial(
            trial=trial.id,
            label=self._labels[trial.id],
            choice=self._labels.choice(trial),
            node=attempt.node,
            seconds=max(0, time.time() + self._clock_ahead - attempt.started),
            epoch=epoch,
            epochs=planned_epochs(trial),
            metric=goal.metric if goal else None,
            value=point[goal.metric] if goal else None,
        )
