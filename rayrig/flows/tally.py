"""How far a flow has come, kept up to date from the journal's new rows."""

import logging
from collections import Counter

from mltasks.engine.entries import Notice, from_row
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.steps.state import StepState, step_states
from mltasks.record import Attempt
from rayrig.sweeps.afar import Warnings
from rayrig.sweeps.progress import Progress

_log = logging.getLogger(__name__)


class StepTally:
    """Counts steps, the blocked ones as pending. Logs each that ends, and each new notice."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._seq = journal.last_seq()
        self._warnings = Warnings()
        self._job, self._latest = journal.job(), journal.latest()
        self._steps = step_states(self._job, self._latest)

    def update(self) -> Progress:
        changed = False
        for row in self._journal.rows_after(self._seq):
            self._seq = row.seq or self._seq
            match None if row.kind == "past" else from_row(row):
                case Attempt() as attempt:
                    self._latest[attempt.trial], changed = attempt, True
                    self._pass_on(attempt)
                case Job() as job:
                    self._job, changed = job, True
                case Notice(_, message):
                    _log.warning("%s", message)
        if changed:
            before, self._steps = self._steps, step_states(self._job, self._latest)
            for name, standing in self._steps.items():
                if standing.status != before[name].status:
                    _tell(standing)
        counts = Counter(standing.status for standing in self._steps.values())
        return Progress(
            done=counts["done"] + counts["skipped"],
            failed=counts["failed"],
            stopped=0,
            running=counts["running"],
            pending=counts["pending"] + counts["blocked"],
            best=None,
            seconds_left=None,
        )

    def _pass_on(self, attempt: Attempt) -> None:
        for notice in attempt.notices:
            steps = (trial.step for trial in self._job.plan.trials if trial.id == attempt.trial)
            self._warnings.give(f"Step {step}: {notice}" for step in steps)


def _tell(standing: StepState) -> None:
    if standing.status == "done":
        _log.info("Step %s is done.", standing.step.name)
        if standing.ranking and standing.goal and (warning := standing.goal.warning(in_flow=True)):
            _log.warning("Step %s: %s", standing.step.name, warning)
    elif standing.status == "failed":
        _log.warning("Step %s failed: %s", standing.step.name, standing.error)
