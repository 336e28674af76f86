"""Start a job in a run folder, in the place of the one that the folder had."""

import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial

from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.links import destination_links, drop_private_folder, save_links, variables_in
from mltasks.engine.steps.resume import resumed
from mltasks.engine.supervisor import wait_until_gone
from mltasks.engine.worker.masking import Mask
from mltasks.record import Attempt
from rayrig.backends.base import Backend, JobGoneError
from rayrig.environments.building import with_environment
from rayrig.environments.locking import Locks
from rayrig.secret_arguments import keep_command_lines_out
from rayrig.sweeps.given import Given
from rayrig.sweeps.inputs import drop_inputs, with_private_folder
from rayrig.sweeps.notifications import notifying
from rayrig.sweeps.reread import with_logs_reread
from rayrig.sweeps.reruns import Reruns, RunHistory
from rayrig.sweeps.reservation import warn_of_overrun
from rayrig.sweeps.restart import stop_earlier
from rayrig_common.messages import counted

_log = logging.getLogger(__name__)

ALREADY_STARTED = "This sweep was already started."


@contextmanager
def started(job: Job, given: Given, journal: Journal, *, detach: bool) -> Iterator[Job | None]:
    """Gives the job that runs, or None if nothing was left to do. The folder must be locked."""
    last = next(journal.all(Job), None)
    earlier = last if journal.job_state().ending is None else None
    job = replace(given.after(last, job), notify=tuple(each.name for each in given.destinations))
    secrets = cache(partial(given.secrets, job))
    read_history = partial(RunHistory, job, journal.folder, journal)
    history = read_history() if given.move_in else None
    vouch = history.consult(given.reruns) if history else False
    job = history.job() if history else job
    if earlier and _is_already_started(job, earlier, given, journal):
        _log.info(ALREADY_STARTED)
        given.tell_what_stays(earlier)
        yield earlier
        return
    if earlier:
        secrets()  # Nothing is stopped for the sake of a job that cannot start.
        stop_earlier(earlier, job, given.ready, given.reruns, journal)
        history = history and read_history()  # After the fetch.
    wait_until_gone(journal.folder)
    job = _with_work_left(history.job(vouch=vouch) if history else job, given.reruns, journal)
    backend, links = None, dict(given.links)
    if job.wanted(latest := journal.latest()):
        _tell_of_left_files(job, latest)
        links |= {**secrets(), **destination_links(given.destinations)}
        backend = given.ready()
        job = _fitted(with_private_folder(job) if links else job, backend, given.locks, journal)
    if history and given.move_in:
        history.keep_released_inputs()
        given.move_in(job.bundle)
    _record(job, history, journal, is_complete=backend is None)
    with _stopped_if_interrupted(job, journal.folder):
        _start(job, links, backend, journal)
        with notifying(job, last, backend, given.destinations, detach=detach):
            yield job if backend else None


def _is_already_started(job: Job, earlier: Job, given: Given, journal: Journal) -> bool:
    """Whether the folder's earlier job is this very one, and still there to be followed."""
    # A flow's trials grow in number as it runs, and its steps' keys stand for them.
    before, now = (list(each.plan.steps or each.plan.trials) for each in (earlier, job))
    if not (before == now and (earlier.rules, earlier.inventory) == (job.rules, job.inventory)):
        return False
    try:
        given.ready().fetch(earlier, journal)
    except JobGoneError:
        return False
    has_retries = given.reruns.adds_to(earlier, journal.latest())
    return journal.job_state().ending in (None, "complete") and not has_retries


def _with_work_left(job: Job, reruns: Reruns, journal: Journal) -> Job:
    """With the results that are to be redone, and a flow's steps that are not."""
    job = with_logs_reread(job, journal)
    latest = journal.latest()
    job = replace(job, again={**job.again, **reruns.again(job, latest)})
    return resumed(job, latest, journal.folder) if job.plan.steps else job


def _fitted(job: Job, backend: Backend, locks: Locks, journal: Journal) -> Job:
    """With its environment built on the backend, and its times on that one's clock."""
    job = with_environment(backend.adapt(job), locks, backend)
    warn_of_overrun(job, journal)
    return job


def _tell_of_left_files(job: Job, latest: Mapping[str, Attempt]) -> None:
    attempts = (latest[trial.id] for trial in job.missing(latest) if trial.id in latest)
    if lacking := sum(map(job.lacks_files, attempts)):
        _log.warning(
            "--keep asks for files that %s left behind. They are fetched; where a node no longer "
            "has them, the trial runs again.",
            counted(lacking, "finished trial"),
        )


def _record(job: Job, history: RunHistory | None, journal: Journal, *, is_complete: bool) -> None:
    folder = journal.folder
    folder.stop_request.unlink(missing_ok=True)
    shutil.rmtree(folder.requests, ignore_errors=True)
    job_state = JobState(ending="complete") if is_complete else JobState()
    journal.write(*(history.entries() if history else ()), job, job_state)
    if history:
        drop_inputs(folder, but={job.bundle, *history.versions_in_use(job.plan)})


@contextmanager
def _stopped_if_interrupted(job: Job, folder: SweepFolder) -> Iterator[None]:
    """For a Ctrl-C that comes when a local job has started, but is not followed yet."""
    try:
        yield
    except KeyboardInterrupt:
        if job.inventory is None:
            folder.stop_request.touch()
        raise


def _start(job: Job, links: Mapping[str, str], backend: Backend | None, journal: Journal) -> None:
    if backend is None:
        _log.info("Every trial already has its result.")
        return
    if job.notify or Mask(variables_in(links)):
        keep_command_lines_out(journal.folder.root)
    save_links(job, links)
    try:
        backend.start(job, journal)
    finally:
        if job.inventory:  # They have gone to where the scheduler is.
            drop_private_folder(job)
