"""The status of each step of a flow. It follows from the attempts, so nothing else is stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from mltasks.engine.job import Job
from mltasks.goal import Goal
from mltasks.plan import Step, Trial
from mltasks.record import Attempt
from mltasks.results.ranking import Ranked, Ranking

StepStatus = Literal["done", "skipped", "failed", "blocked", "running", "pending"]


@dataclass(frozen=True)
class StepState:
    step: Step
    trials: Sequence[Trial]
    results: Mapping[str, Attempt]  # Of those of its trials that have one.
    status: StepStatus = "pending"
    error: str | None = None  # Why it failed, or what blocks it.

    @property
    def is_finished(self) -> bool:
        return self.status in ("done", "skipped")

    @property
    def failures(self) -> list[Trial]:
        """Those that were cancelled too, since later steps get nothing from them either."""
        results = self.results.values()
        failed = {each.trial for each in results if each.ending == "failed" or each.is_cancelled}
        return [trial for trial in self.trials if trial.id in failed]

    @property
    def goal(self) -> Goal | None:
        """What ranks a sweep's trials."""
        if self.step.metric:
            return Goal.parse(self.step.metric)
        done = (each for each in self.results.values() if each.ending == "done")
        return next(filter(None, (Goal.guess(each.metrics) for each in done)), None)

    @cached_property
    def ranking(self) -> list[Ranked]:
        """Of a sweep's combinations, best first."""
        if self.step.grid is None or (goal := self.goal) is None:
            return []
        return list(Ranking(self.trials, goal, self.results.values(), self.step.labels))

    def best(self) -> Trial | None:
        """The best seed of the best combination."""
        return self.ranking[0].best if self.ranking else None


def step_states(job: Job, latest: Mapping[str, Attempt]) -> dict[str, StepState]:
    """By name, each after those that it needs."""
    trials_of: dict[str | None, list[Trial]] = defaultdict(list)
    for trial in job.plan.trials:
        trials_of[trial.step].append(trial)
    found: dict[str, StepState] = {}
    for step in job.plan.steps:
        trials = trials_of[step.name]
        attempts = [latest.get(trial.id) for trial in trials]
        state = StepState(step, trials, {a.trial: a for a in attempts if job.is_result(a)})
        obstacles = [name for name in step.after if found[name].status in ("failed", "blocked")]
        if all(trial.id in state.results for trial in trials):
            error = _fault(state)
            finished: StepStatus = "skipped" if step.name in job.skipped else "done"
            state = replace(state, status="failed" if error else finished, error=error)
        elif obstacles:
            state = replace(state, status="blocked", error=f"it needs {obstacles[0]}")
        elif any(attempt and attempt.ending is None for attempt in attempts):
            state = replace(state, status="running")
        found[step.name] = state
    return found


def _fault(state: StepState) -> str | None:
    """Of a step whose trials have all ended. A sweep may lose trials, but not its last."""
    step, failures = state.step, state.failures
    if not state.trials:
        return f"no file matches {step.foreach}"
    if failures and (step.grid is None or len(failures) == len(state.trials)):
        error = state.results[failures[0].id].error
        if step.grid is None and step.foreach is None:
            return error
        first = f"row {failures[0].row}" if step.grid else failures[0].part
        return f"{len(failures)} of {len(state.trials)} failed; {first}: {error}"
    if step.grid and (goal := state.goal) and state.best() is None:
        return f'no trial gave a number for the metric "{goal.metric}"'
    return None
