"""Count how far a sweep or a flow has come, from the journal's new rows."""

import logging
from collections import Counter

from mltasks.engine.entries import JobState, Notice, from_row
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.steps.state import StepState, step_states
from mltasks.goal import Goal
from mltasks.record import Attempt, Status, status_of
from mltasks.results.ranking import Ranking
from rayrig.backends.warnings import Warnings
from rayrig.sweeps.failures import Failures
from rayrig.sweeps.progress import Best, Progress
from rayrig.sweeps.running import RunningTrials

_log = logging.getLogger(__name__)

_TOLD_OF_A_KIND = 10  # The rest are in the results.


class Tally:
    """Also logs each failure and notice that is new since it was made."""

    def __init__(self, job: Job, journal: Journal) -> None:
        self._journal = journal
        self._begin(job)
        self._judged_goal: Goal | None = None  # The last that a warning was due for.
        self._job_state = JobState()
        self._seq, self._old = 0, journal.last_seq()
        self._told: Counter[str] = Counter()
        self._notices: set[str] = set()
        self._failures = Failures(journal.folder)

    def _begin(self, job: Job) -> None:
        self._job, self._goal = job, job.rules.goal
        self._ids = {trial.id for trial in job.plan.trials}
        self._status: dict[str, Status] = {}
        self._counts: Counter[Status] = Counter()
        self._unbegun: set[str] = set()  # Cancelled so, which takes none of a search's places.
        self._ranking: Ranking | None = None  # Until the goal is known.
        self._unranked: list[Attempt] = []
        self._running = RunningTrials(self._journal.folder, job)

    def _replan(self, job: Job) -> None:
        """A row that has come back may have a result already."""
        self._begin(job)
        for attempt in self._journal.latest().values():
            if attempt.trial in self._ids:
                self._count(attempt, new=False)

    def update(self) -> Progress:
        for row in self._journal.rows_after(self._seq):
            assert row.seq is not None
            self._seq, new = row.seq, row.seq > self._old
            match None if row.kind == "past" or (row.kind == "job" and not new) else from_row(row):
                case Job() as job:
                    self._replan(job)
                case Attempt() as attempt if attempt.trial in self._ids:
                    self._count(attempt, new)
                case Notice(_, message) if new:
                    _log.warning("%s", message)
                case JobState() as job_state:
                    self._job_state = job_state
        done, failed, stopped, running = (
            self._counts[status] for status in ("done", "failed", "stopped", "running")
        )
        most = (self._job.rules.search or len(self._ids)) + len(self._unbegun)
        total = min(len(self._ids), most)
        pending = max(0, total - done - failed - stopped - running)
        counts, seconds_left = (
            (done, failed, stopped, running, pending),
            self._job_state.seconds_left,
        )
        return Progress(*counts, self._best(), seconds_left, self._running.now(self._goal))

    def _count(self, attempt: Attempt, new: bool) -> None:
        status = status_of(attempt)
        if status in ("failed", "stopped") and not self._job.is_result(attempt):
            status = "pending"
        self._counts[self._status.get(attempt.trial, "pending")] -= 1
        self._counts[status] += 1
        self._status[attempt.trial] = status
        if status == "stopped" and not attempt.node:
            self._unbegun.add(attempt.trial)
        self._unranked.append(attempt)
        self._running.note(attempt)
        for notice in attempt.notices if new else ():
            if notice not in self._notices:  # Many trials may have the same.
                self._notices.add(notice)
                self._warn(f"{self._who(attempt)}: {notice}", "left" if attempt.left else "notice")
        if status == "done":
            self._goal = self._goal or Goal.guess(attempt.metrics)
            if new and (lack := self._lack(attempt)):
                self._warn(f"{self._who(attempt)} cannot be ranked: {lack}", kind=lack)
        elif status == "failed" and new:
            where = f"on {attempt.node} (trial {attempt.trial})"
            self._failures.tell(f"{self._who(attempt)} failed {where}", attempt)

    def _who(self, attempt: Attempt) -> str:
        labels = self._running.labels
        return labels.descriptions.with_row(labels.trial(attempt.trial))

    def _lack(self, attempt: Attempt) -> str | None:
        if not attempt.metrics and self._job.plan.trainer.kind == "command":
            names = " or ".join(f'"{name}"' for name in attempt.sought)
            return (
                f'it printed no JSON object, such as {{"loss": 0.4}}{", and no " * bool(names)}'
                f"{names}. Give --metric the words before a printed number, or give --capture "
                "NAME=REGEX."
            )
        if self._goal and self._goal.metric not in attempt.metrics:
            given = ", ".join(attempt.metrics) or "no metrics"
            return f'it gave {given}, and not "{self._goal.metric}". See --metric.'
        return None

    def _warn(self, message: str, kind: str) -> None:
        self._told[kind] += 1
        if self._told[kind] <= _TOLD_OF_A_KIND:
            _log.warning("%s", message)

    def _best(self) -> Best | None:
        if self._goal is None:
            return None
        if self._ranking is None:
            plan = self._job.plan
            self._ranking = Ranking(plan.trials, self._goal, (), plan.labels)
            is_followed = self._job_state.ending is None or self._seq > self._old
            is_new, self._judged_goal = self._goal != self._judged_goal, self._goal
            if is_followed and is_new and (warning := self._goal.warning()):
                _log.warning("%s", warning)
        self._ranking.update(self._unranked)
        self._unranked.clear()
        if (best := self._ranking.best) is None:
            return None
        return Best.of(
            best, self._goal, self._running.labels.descriptions.of_combination(best.best.id)
        )


class StepTally:
    """Counts steps, the blocked ones as pending. Logs each that ends, and each new notice."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._seq = journal.last_seq()
        self._warnings, self._failures = Warnings(), Failures(journal.folder)
        self._job, self._latest = journal.job(), journal.latest()
        self._steps = step_states(self._job, self._latest)
        self._running = RunningTrials(journal.folder, self._job)
        for attempt in self._latest.values():
            self._running.note(attempt)

    def update(self) -> Progress:
        changed = False
        for row in self._journal.rows_after(self._seq):
            self._seq = row.seq or self._seq
            match None if row.kind == "past" else from_row(row):
                case Attempt() as attempt:
                    self._latest[attempt.trial], changed = attempt, True
                    self._pass_on(attempt)
                    self._running.note(attempt)
                case Job() as job:
                    self._job, changed = job, True
                    self._running.replan(job)
                case Notice(_, message):
                    _log.warning("%s", message)
        if changed:
            before, self._steps = self._steps, step_states(self._job, self._latest)
            for name, state in self._steps.items():
                if state.status != before[name].status:
                    _tell(state)
        counts = Counter(state.status for state in self._steps.values())
        return Progress(
            done=counts["done"] + counts["skipped"],
            failed=counts["failed"],
            stopped=0,
            running=counts["running"],
            pending=counts["pending"] + counts["blocked"],
            best=None,
            seconds_left=None,
            running_trials=self._running.now(None),
        )

    def _pass_on(self, attempt: Attempt) -> None:
        for notice in attempt.notices:
            steps = (trial.step for trial in self._job.plan.trials if trial.id == attempt.trial)
            self._warnings.give(f"Step {step}: {notice}" for step in steps)
        if attempt.ending == "failed":
            names = {each.step for each in self._job.plan.trials if each.id == attempt.trial}
            for step in (each for each in self._job.plan.steps if each.name in names):
                if step.grid or step.foreach:
                    which = self._running.labels.descriptions.of_trial(attempt.trial)
                    which = which and f" ({which})"
                    self._failures.tell(f"A trial of step {step.name} failed{which}", attempt)
                else:
                    self._failures.lead_up(step.name, attempt)


def _tell(state: StepState) -> None:
    if state.status == "done":
        _log.info("Step %s is done.", state.step.name)
        if state.ranking and state.goal and (warning := state.goal.warning(in_flow=True)):
            _log.warning("Step %s: %s", state.step.name, warning)
    elif state.status == "failed":
        _log.warning("Step %s failed: %s", state.step.name, state.error)
