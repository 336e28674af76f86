"""`attach`, `stop` and `report`: follow a started job, end it, and fetch its results."""

import logging
import math
import shlex
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.supervisor import wait_until_gone
from mltasks.record import Attempt, Record
from provision.errors import NodeError
from rayrig.backends import open_backend
from rayrig.backends.base import Backend, JobGoneError
from rayrig.owner import is_own
from rayrig.periodic import every
from rayrig.sweeps.outputs import import_writers, results_refresher, write_outputs
from rayrig.sweeps.progress import OnProgress, Progress
from rayrig.sweeps.run_folder import (
    FolderBusyError,
    RunFolderDisk,
    explaining_write_errors,
    is_followed,
    launcher_lock,
)
from rayrig.sweeps.tally import StepTally, Tally
from rayrig.sweeps.waiting import WaitingNotices
from rayrig_common.errors import InputError, RayrigError

_log = logging.getLogger(__name__)

LOST = "lost"  # As a result's ending: the job has not ended, and is not known to be running.

_TRACE_SECONDS = 30
_RESULTS_SECONDS = 2


class RefusedError(InputError):
    """The cluster is up, and the job asks for more than it has."""


@dataclass(frozen=True)
class SweepResult:
    """How a sweep stands when the launcher leaves it."""

    folder: Path
    record: Record
    progress: Progress
    ending: str | None  # None while it runs.
    problem: str | None = None  # Why it ended early.
    interrupted: bool = False  # By Ctrl-C.
    is_queued: bool = False  # Behind other sweeps.


def follow_to_end(
    backend: Backend, job: Job, journal: Journal, on_progress: OnProgress
) -> SweepResult:
    """Follow a job to its end. The outputs are written however it ends.

    Ctrl-C stops it, unless another computer has started it.
    """
    folder = journal.folder
    disk = RunFolderDisk(folder)
    disk.when_there_is_room(journal.unmark_unconfirmed)
    tally, waiting, interrupted = _tally(job, journal), WaitingNotices(journal), False
    is_anothers = job.inventory is not None and not is_own(job.owner_id)
    # A larger table costs more to rewrite, and trials may need the cores: 10 s for 100 rows.
    pause = max(_RESULTS_SECONDS, math.sqrt(len(job.plan.trials)))

    def on_news() -> None:
        disk.look()
        waiting.update()
        on_progress(tally.update())

    follow = partial(disk.when_there_is_room, partial(backend.follow, job, journal, on_news))
    try:
        with (
            every(pause, results_refresher(folder), prepare=import_writers),
            every(_TRACE_SECONDS, partial(backend.collect_traces, job, folder, None)),
        ):
            try:
                follow()
            except KeyboardInterrupt:
                if is_anothers:
                    raise
                interrupted = True
                try:
                    _log.warning("Stopping. What has finished is kept.")
                finally:  # After `| tee`, the same Ctrl-C has broken the pipe for that message.
                    backend.stop(job, folder)
                follow()
    except KeyboardInterrupt:
        if is_anothers:
            _leave(job, folder)
        raise
    except RayrigError:
        journal.mark_unconfirmed()
        write_outputs(folder)
        raise
    job_state = journal.job_state()
    if job_state.ending == "refused":
        backend.release(job, folder)
        raise RefusedError(job.in_grid(job_state.problem or ""))
    collect_and_release(backend, job, journal)
    record = write_outputs(folder)
    if job_state.problem:
        raise RayrigError(job_state.problem)
    return SweepResult(
        folder.root, record, tally.update(), job_state.ending, interrupted=interrupted
    )


def _leave(job: Job, folder: SweepFolder) -> None:
    write_outputs(folder)
    stop = shlex.join(["rayrig", "stop", str(folder.root)])
    _log.warning("The sweep goes on, since %s started it. `%s` ends it.", job.owner, stop)


def collect_and_release(backend: Backend, job: Job, journal: Journal) -> None:
    ends = (attempt.finished or 0 for attempt in journal.all(Attempt))
    backend.collect_traces(job, journal.folder, until=max([job.requested, *ends]))
    if is_own(job.owner_id):
        backend.release(job, journal.folder)
    elif job.inventory:
        _log.info("%s keeps this sweep for %s, who started it.", backend.name, job.owner)
        if job.notify and job.rules.expiry:  # Only a fetch tells the head that nothing is missing.
            with suppress(RayrigError):
                backend.fetch(job, journal)


def attach(path: Path, on_progress: OnProgress) -> SweepResult:
    folder = SweepFolder(path.resolve())
    with Journal(folder) as journal:
        tally, waiting = _tally(journal.job(), journal), WaitingNotices(journal)
        while is_followed(folder):  # Another launcher does the fetching; only watch.
            waiting.update()
            on_progress(tally.update())
            time.sleep(0.5)
        with launcher_lock(folder), explaining_write_errors(folder):
            job = journal.job()
            if journal.job_state().ending:
                wait_until_gone(folder)
                return current_result(folder, journal)
            return follow_to_end(open_backend(job.inventory), job, journal, on_progress)


def stop(path: Path) -> SweepResult:
    folder = SweepFolder(path.resolve())
    with Journal(folder) as journal:
        job = journal.job()
        if journal.job_state().ending is None:
            try:
                open_backend(job.inventory).stop(job, folder)
            except JobGoneError:
                with launcher_lock(folder):
                    give_up(journal)
            except NodeError as error:
                raise RayrigError(
                    f"{error}\nThe sweep is out of reach, so it is not stopped. Try again when "
                    "the cluster answers."
                ) from None
    return attach(path, lambda _: None)


def report(path: Path) -> SweepResult:
    """Rebuild the outputs, with what is new on the backend if that can be had."""
    folder = SweepFolder(path.resolve())
    with Journal(folder) as journal, explaining_write_errors(folder):
        problem = catch_up(folder, journal)
        result = current_result(folder, journal)
    if problem is None or result.ending:
        return result
    counts = result.progress  # Another launcher may not have noticed yet.
    progress = replace(
        counts, running=0, pending=counts.pending + counts.running, seconds_left=None
    )
    return replace(result, progress=progress, ending=LOST, problem=problem)


def catch_up(folder: SweepFolder, journal: Journal) -> str | None:
    """Fetch once, unless another launcher does. Gives why an unended job is not seen to run."""
    if journal.job_state().ending:
        return None
    try:
        with launcher_lock(folder, wait=0):
            return _fetch_once(folder, journal)
    except FolderBusyError:
        return _probe(folder, journal.job())


def fetch_news(backend: Backend, job: Job, journal: Journal) -> bool:
    """Bring the run folder up to date, under its lock. Gives whether the job was running."""
    is_running = backend.is_running(job, journal.folder)  # First: it may end during the fetch.
    backend.fetch(job, journal)
    if journal.job_state().ending:
        collect_and_release(backend, job, journal)
    elif is_running:
        journal.unmark_unconfirmed()
    else:
        journal.mark_unconfirmed()
    return is_running


def _fetch_once(folder: SweepFolder, journal: Journal) -> str | None:
    job = journal.job()
    try:
        backend = open_backend(job.inventory)
        is_running = fetch_news(backend, job, journal)
        if journal.job_state().ending:
            return None
        backend.collect_traces(job, folder, None)
    except RayrigError as error:
        journal.mark_unconfirmed()
        return _out_of_reach(error)
    if is_running:
        return None
    again = f"`rayrig attach {shlex.quote(str(folder.root))}`"
    if job.inventory:
        again += " (after `rayrig up`, if the cluster is down)"
    return f"The scheduler has gone before the work was done. Go on with {again}."


def _probe(folder: SweepFolder, job: Job) -> str | None:
    """The launcher that holds the folder starts the job, or restarts it, if it can reach it."""
    try:
        with suppress(JobGoneError):
            open_backend(job.inventory).is_running(job, folder)
    except RayrigError as error:
        return _out_of_reach(error)
    return None


def _out_of_reach(error: RayrigError) -> str:
    later = "" if isinstance(error, JobGoneError) else " Try again when the cluster answers."
    return f"{error}\nThe outputs show what had been fetched before.{later}"


def give_up(journal: Journal) -> None:
    """End a job whose scheduler cannot be reached."""
    journal.end(JobState(ending="stopped"), reason="its cluster was out of reach")


def current_result(folder: SweepFolder, journal: Journal) -> SweepResult:
    progress = _tally(journal.job(), journal).update()
    job_state = journal.job_state()
    return SweepResult(
        folder.root,
        write_outputs(folder),
        progress,
        job_state.ending,
        job_state.problem,
        is_queued=job_state.waits_for is not None,
    )


def _tally(job: Job, journal: Journal) -> Tally | StepTally:
    return StepTally(journal) if job.plan.steps else Tally(job, journal)
