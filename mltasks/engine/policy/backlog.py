"""The work that is left, in the order in which it should start."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mltasks.engine.job import Job, Rules
from mltasks.engine.policy.estimate import Estimator
from mltasks.engine.policy.queue import Queue
from mltasks.engine.policy.series import Series
from mltasks.engine.policy.time_left import Load, TimeLeft
from mltasks.plan import Needs, Trial
from mltasks.record import Attempt

if TYPE_CHECKING:
    from mltasks.engine.policy.search import Search

_REFIT_GROWTH = 1.25  # Refitting touches every trial, so it gets rarer as the evidence grows.
_REFIT_SECONDS = 10
_PROPOSED = 8  # The most trials of a search that may wait for a node to fit them.


class Backlog:
    def __init__(self, job: Job, latest: Mapping[str, Attempt], now: float) -> None:
        self._rules = job.rules
        self._trials = list({trial.id: trial for trial in job.plan.trials}.values())
        self._index = {trial.id: index for index, trial in enumerate(self._trials)}
        missing = (self._index[trial.id] for trial in job.missing(latest))
        self._series = Series(self._trials, missing, job.rules)
        self._estimator = Estimator(self._trials)
        self._time_left = TimeLeft(self._trials, job.rules, self._estimator, self._series)
        self._queue = Queue([trial.needs for trial in self._trials])
        self._has_programs = job.rules.order != "waves" and any(t.program for t in self._trials)
        self._search = _new_search(self._trials, job) if job.rules.search is not None else None
        self._unproposed = job.wanted(latest) if self._search else 0
        for index, trial in enumerate(self._trials):
            attempt = latest.get(trial.id)
            if job.is_result(attempt):
                self._learn(attempt)
            elif self._search is None:
                if not self._series.held[index]:
                    self._queue.add(index)
            elif attempt and self._unproposed:  # The search chose it before it was interrupted.
                self._search.exclude(index)
                self._unproposed -= 1
                self._queue.add(index)
        self._refit(now)

    def __bool__(self) -> bool:
        return bool(self._queue or self._unproposed)

    def __contains__(self, trial: str) -> bool:
        return trial in self._index

    def trial(self, trial: str) -> Trial:
        return self._trials[self._index[trial]]

    def is_waiting(self, trial: str) -> bool:
        index = self._index.get(trial)
        return index is not None and bool(self._queue.waiting[index] or self._series.held[index])

    def successor(self, trial: str) -> str | None:
        """The trial that waits to go on from this one's last epoch."""
        index = self._series.successor(self._index[trial]) if trial in self else None
        return None if index is None else self._trials[index].id

    def has_waiting(self, needs: Needs) -> bool:
        return bool(self._unproposed) or self._queue.has(needs)

    def waiting_needs(self) -> list[Needs]:
        """Of each trial that waits. What a search has yet to propose counts as its first trial."""
        queued = [self._trials[index].needs for index in self._queue.waiting.nonzero()[0]]
        return queued + [trial.needs for trial in self._trials[:1]] * self._unproposed

    def take(
        self,
        fits: Callable[[Needs], bool],
        allowed: Callable[[Trial], bool],
        preference: Callable[[Trial], int],
    ) -> Trial | None:
        """Among trials that are about as urgent, one with the highest `preference` goes first."""
        trials = self._trials
        prefer = (lambda i: preference(trials[i])) if self._has_programs else None
        while (index := self._queue.pop(fits, lambda i: allowed(trials[i]), prefer)) is None:
            # Propose as late as possible, when the most results are in.
            if not (self._search and self._unproposed) or self._queue.waiting.sum() >= _PROPOSED:
                return None
            self._queue.add(self._search.propose())
            self._unproposed -= 1
        return self._trials[index]

    def put_back(self, trial: str) -> None:
        if not self.is_waiting(trial):
            self._queue.add(self._index[trial])

    def discard(self, trial: str) -> None:
        self._queue.discard(self._index[trial])
        self._series.discard(self._index[trial])

    def settle(self, attempt: Attempt, now: float) -> None:
        """Take in a trial's result."""
        self.discard(attempt.trial)
        if (successor := self._series.release_after(self._index[attempt.trial])) is not None:
            self._queue.add(successor)
        self._learn(attempt)
        more_evidence = self._estimator.observations > self._fitted_on * _REFIT_GROWTH
        less_time = self._rules.stop_at is not None and now > self._fitted_at + _REFIT_SECONDS
        if more_evidence or less_time:
            self._refit(now)

    def change_limits(self, rules: Rules, now: float) -> None:
        self._rules = rules
        self._refit(now)

    def slowness(self, node: str) -> float:
        return self._estimator.slowness(node)

    def seconds_left(self, load: Load, now: float) -> float | None:
        waiting = self._queue.waiting | self._series.held
        return self._time_left.seconds(load, waiting, self._unproposed, now)

    def _learn(self, attempt: Attempt) -> None:
        index = self._index[attempt.trial]
        if attempt.ending != "stopped" and attempt.trial_seconds is not None:
            self._estimator.observe(index, attempt.node, attempt.trial_seconds)
        self._time_left.observe(attempt)
        if self._search and not attempt.node:  # It was cancelled before it began.
            self._search.withdraw(index)
        elif self._search:
            self._search.exclude(index)
            self._search.observe(index, attempt.metrics)

    def _refit(self, now: float) -> None:
        self._estimator.refit()
        self._fitted_on, self._fitted_at = self._estimator.observations, now
        # Ranking by the worst case starts unusual trials early, when a surprise costs least.
        priority = self._series.with_followers(self._estimator.at_worst)
        if self._rules.order == "waves":
            priority = np.zeros_like(priority)
        elif self._rules.stop_at is not None and self._fitted_on:
            # Those that would be cut off go last, the shortest of them first.
            seconds = self._estimator.seconds * self._series.own_share
            priority = np.where(now + seconds > self._rules.stop_at, -seconds, priority)
        self._queue.rank(priority)


def _new_search(trials: Sequence[Trial], job: Job) -> "Search":
    from mltasks.engine.policy.search import Search  # Optuna takes a second to import.

    return Search(trials, job.rules.goal, job.plan.labels)
