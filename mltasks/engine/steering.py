"""Carries out the requests to a running job, within the scheduler's loop."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from mltasks.engine.entries import EarlierPlan, Notice, Reply
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.policy.capacity import unmet_needs
from mltasks.engine.policy.dispatcher import Dispatcher
from mltasks.engine.pool import Event, Pool
from mltasks.engine.requests import (
    CHANGED_MEANWHILE,
    Cancel,
    Edit,
    JobRequest,
    NewRules,
    open_requests,
    replies_in,
)
from mltasks.plan import Trial, trials_in_words
from mltasks.record import CANCELLED, Attempt

# A job is the one to go on with, and the other entries are to be written.
Step = Event | Job | EarlierPlan | Notice | Reply

_LOOK_SECONDS = 0.2
_DROPPED = "an edit took it out of the sweep"


@dataclass
class _Cancelling:
    """A `Cancel` gets its reply once all of its trials have ended."""

    awaited: dict[str, Trial]
    cancelled: list[Trial] = field(default_factory=list)


class Steering:
    def __init__(self, journal: Journal, pool: Pool, dispatcher: Dispatcher) -> None:
        self._journal, self._pool, self._dispatcher = journal, pool, dispatcher
        self._taken = set(replies_in(journal))
        self._cancelling: dict[str, _Cancelling] = {}
        self._look_at = float("-inf")

    def new_requests(self, job: Job, now: float) -> dict[str, JobRequest]:
        """Each is given once. `now` is a monotonic time."""
        if now < self._look_at:
            return {}
        self._look_at = now + _LOOK_SECONDS
        found = open_requests(self._journal.folder, job, self._taken)
        self._taken.update(found)
        return found

    def carry_out(self, name: str, request: JobRequest, job: Job, now: float) -> Iterator[Step]:
        """The journal must hold all that has happened. Each step is to be taken as it comes."""
        match request:
            case Cancel():
                yield from self._cancel(name, set(request.trials), job, now)
                return
            case NewRules():
                yield request.applied_to(job)
            case Edit():
                if refusal := self._refusal(job, request):
                    # Its sender may have left. One that waits exits at the reply, with no notice.
                    yield Notice(now, f"An edit was refused, so the sweep is as it was.\n{refusal}")
                    yield Reply(name, refusal)
                    return
                yield from self._edit(job, request.applied_to(job))
        yield Notice(now, request.notice)
        yield Reply(name)

    def as_asked(self, attempt: Attempt) -> Attempt:
        """Take in an attempt that has ended. One that is lost during its cancel gets no retry."""
        for cancelling in self._cancelling.values():
            if trial := cancelling.awaited.pop(attempt.trial, None):
                if attempt.ending == "lost":
                    attempt = replace(attempt, ending="stopped", error=CANCELLED)
                if attempt.is_cancelled:
                    cancelling.cancelled.append(trial)
        return attempt

    def replies(self, now: float) -> Iterator[Notice | Reply]:
        """To the cancels whose last trial has ended by now."""
        for name in [name for name, each in self._cancelling.items() if not each.awaited]:
            if trials := self._cancelling.pop(name).cancelled:
                yield Notice(now, f"Cancelled {trials_in_words(trials)}.")
            yield Reply(name, cancelled=tuple(trial.id for trial in trials))

    def _cancel(self, name: str, asked: set[str], job: Job, now: float) -> Iterator[Step]:
        latest = self._journal.latest()
        asked -= {each.trial for each in latest.values() if each.ending == "done"}
        trials = {trial.id: trial for trial in job.missing(latest) if trial.id in asked}
        self._cancelling[name] = _Cancelling(dict(trials))
        for trial in trials:
            if trial not in self._dispatcher.running:
                yield _of_waiting(trial, latest.get(trial), job, now)
            elif not self._pool.interrupt(trial):
                yield self._pool.cancel(trial, CANCELLED)
        yield job  # A search has fewer trials to choose from.

    def _refusal(self, job: Job, edit: Edit) -> str | None:
        if edit.would_undo(job):
            return CHANGED_MEANWHILE
        if job.elastic or not self._pool.machines:  # Some nodes may not be there yet.
            return None
        accepted = {trial.needs for trial in job.plan.trials}
        missing = edit.job.missing(self._journal.latest())
        new = (trial for trial in missing if trial.needs not in accepted)
        return edit.job.in_grid("\n".join(unmet_needs(new, self._pool.machines))) or None

    def _edit(self, job: Job, edited: Job) -> Iterator[Step]:
        latest = self._journal.latest()
        yield EarlierPlan.of(job.plan, latest).merged_with(self._journal.all(EarlierPlan))
        yield edited
        self._pool.replan(edited, latest)
        planned = {trial.id for trial in edited.plan.trials}
        for trial in self._dispatcher.running.keys() - planned:
            yield self._pool.cancel(trial, _DROPPED)
        if edited.revision != job.revision:
            for machine in self._pool.machines:  # Each joins again when it has the new files.
                self._dispatcher.remove_node(machine.name)
            yield from self._pool.send_files(edited)


def _of_waiting(trial: str, last: Attempt | None, job: Job, now: float) -> Attempt:
    """What ends a trial that is not running: the attempt that it lost, or else one on no node."""
    if last and last.ending == "lost":
        return last
    number = last.number + 1 if last else 1
    return Attempt(trial, number, "", 0, 0, now, now, "lost", version=job.plan.version)
