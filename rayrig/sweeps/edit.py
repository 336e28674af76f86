"""`sweep` on a run folder whose job still runs: that job takes up the new plan and options."""

import logging
import shlex
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from mltasks.engine.entries import Reply
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.requests import CHANGED_MEANWHILE, Edit, NewRules, job_as_asked
from mltasks.plan import trials_in_words
from mltasks.s3.finder import links_to
from provision.errors import NodeError
from rayrig.environments.building import with_environment
from rayrig.sweeps.deadline import deadline_in_words
from rayrig.sweeps.given import Given
from rayrig.sweeps.reruns import RunHistory
from rayrig.sweeps.restart import obstacles, running_trials, why_restart
from rayrig.sweeps.run_folder import FolderBusyError, is_followed, wait_until_unfollowed
from rayrig.sweeps.running_job import NOT_YET, RunningJob
from rayrig_common.errors import InputError, RayrigError
from rayrig_common.messages import counted

_log = logging.getLogger(__name__)

_CLOCK_DRIFT_SECONDS = 60


class EditResult(Enum):
    TAKEN = auto()  # The running job goes on as the new one, or will once its scheduler answers.
    UNCHANGED = auto()  # It is the new one already.
    NEEDS_START = auto()  # No job runs, or it cannot take up the change.


@dataclass(frozen=True)
class Editor:
    """Edits the job in a journal. It takes no lock, since another launcher may follow that job."""

    journal: Journal
    given: Given

    def edit(self, job: Job) -> EditResult:
        if (running := self._running_job(job.inventory)) is None:
            return EditResult.NEEDS_START
        earlier = job_as_asked(self.journal)
        if not self.given.move_in:
            job = replace(job, plan=earlier.plan, bundle=earlier.bundle)
        elif job.plan.steps:
            job = RunHistory(job, self.journal.folder, self.journal).job()
        retries_steps = job.plan.steps and self.given.reruns.adds_to(earlier, self.journal.latest())
        if obstacles(earlier, job) or retries_steps:
            self._refuse_if_followed(earlier, job)
            return EditResult.NEEDS_START
        job = replace(job, rules=running.adapted(job.rules))
        if not job.plan.steps:
            return self._edit_sweep(running, earlier, job)
        if _has_same_rules(job, earlier):
            return self._without_request(earlier)
        request = NewRules(job.rules, deadline_in_words(job.rules))
        return self._result(running, running.send(request), request.notice)

    def _running_job(self, inventory: str | None) -> RunningJob | None:
        """A job that is only out of reach may still run, and is not to be stopped for that."""
        job = self.journal.job()
        if self.journal.job_state().ending or not job.takes_requests:
            return None
        with suppress(NodeError):
            return self._reach()
        if not is_followed(self.journal.folder):
            if inventory != job.inventory:  # The launch goes to another cluster.
                return None
            self.given.ready()
        try:
            return self._reach()
        except NodeError as error:
            raise RayrigError(
                f"{error}\nThe sweep is out of reach, so it cannot be edited. Try again when "
                "the cluster answers."
            ) from None

    def _reach(self) -> RunningJob | None:
        """Raises NodeError if the backend does not answer."""
        try:
            (running := RunningJob(self.journal)).catch_up()
            return running if running.is_running() else None
        except NodeError:
            raise
        except RayrigError:  # The job is gone, or its cluster is.
            return None

    def _refuse_if_followed(self, earlier: Job, job: Job) -> None:
        """Its launcher would take the end for the sweep's own, and might take the cluster down."""
        if is_followed(folder := self.journal.folder):
            trials = running_trials(self.journal)
            cost = f", which would end {trials_in_words(trials, 'running trial')}" if trials else ""
            raise FolderBusyError(
                f"Another rayrig is running the sweep in {folder.root}. "
                f"{why_restart(earlier, job)}{cost}. Undo that change, or end the sweep first "
                f"with `rayrig stop {shlex.quote(str(folder.root))}`."
            )

    def _edit_sweep(self, running: RunningJob, earlier: Job, job: Job) -> EditResult:
        job = with_environment(job, self.given.locks, running.backend)
        if job.environment != earlier.environment:
            return EditResult.NEEDS_START
        history = partial(RunHistory, job, self.journal.folder, self.journal, is_running=True)
        found = history() if self.given.move_in else None
        edited = self._as_edit_of(earlier, found.job() if found else job)
        if _work_of(edited) == _work_of(earlier) and _has_same_rules(edited, earlier):
            return self._without_request(earlier)
        self.given.secrets(job)
        if found and found.consult(self.given.reruns):
            running.catch_up()  # More may have finished while the user thought.
            edited = self._as_edit_of(earlier, history().job(vouch=True))
        self._confirm_drops(edited, told_of=found.outdated if found else set())
        request = Edit(edited, _notice(earlier, edited))
        if request.would_undo(job_as_asked(self.journal)):  # The scheduler would refuse it too.
            raise InputError(CHANGED_MEANWHILE)
        copy_grid = partial(self.given.move_in, edited.bundle) if self.given.move_in else None
        reply = running.send(request, links_to(edited.plan.stored), copy_grid)
        return self._result(running, reply, request.notice)

    def _as_edit_of(self, earlier: Job, job: Job) -> Job:
        return replace(
            earlier,
            plan=job.plan,
            bundle=job.bundle,
            rules=job.rules,
            import_paths=job.import_paths,
            again={**earlier.again, **self.given.reruns.again(job, self.journal.latest())},
        )

    def _confirm_drops(self, edited: Job, told_of: Set[str]) -> None:
        kept = {trial.id for trial in edited.plan.trials} | told_of
        if trials := [trial for trial in running_trials(self.journal) if trial.id not in kept]:
            self.given.reruns.confirm(
                f"This edit drops {trials_in_words(trials, 'running trial')} (as numbered before "
                "it), and ends that work."
            )

    def _without_request(self, as_asked: Job) -> EditResult:
        """The job is as this launch wants it, though perhaps by a request that is still open."""
        if as_asked == self.journal.job():
            return EditResult.UNCHANGED
        _log.info("This edit was already sent. %s", NOT_YET)
        return EditResult.TAKEN

    def _result(self, running: RunningJob, reply: Reply | None, notice: str) -> EditResult:
        if reply and reply.refusal:
            raise InputError(f"{reply.refusal}\nThe sweep goes on as it was.")
        if reply:
            _log.info("%s", notice)
        elif running.has_ended:
            wait_until_unfollowed(self.journal.folder)
            return EditResult.NEEDS_START
        else:
            _log.warning("%s", NOT_YET)
        return EditResult.TAKEN


def _work_of(job: Job) -> tuple[object, ...]:
    return list(job.plan.trials), job.plan.version, job.plan.trainer, dict(job.again)


def _has_same_rules(job: Job, other: Job) -> bool:
    """Not if the reservation has been extended."""
    extension = abs((job.rules.expires or 0) - (other.rules.expires or 0))
    return job.rules == other.rules and extension < _CLOCK_DRIFT_SECONDS


def _notice(earlier: Job, edited: Job) -> str:
    before, now = ({trial.id for trial in job.plan.trials} for job in (earlier, edited))
    counts = {
        "added": len(now - before),
        "dropped": len(before - now),
        "to run again": len(edited.again.items() - earlier.again.items()),
    }
    changes = ", ".join(f"{counted(n, 'trial')} {how}" for how, n in counts.items() if n)
    sentences = [f"The running sweep was edited: {changes}."] if changes else []
    if edited.rules.deadline != earlier.rules.deadline:
        sentences.append(deadline_in_words(edited.rules))
    return " ".join(sentences) or "The running sweep was edited. Its trials stay the same."
