"""Keeps one scheduler running for a folder, detached from whoever asked, until its job ends."""

import fcntl
import functools
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.links import drop_links
from mltasks.engine.notify import process as notifier
from mltasks.engine.policy.sharing import Claim
from mltasks.engine.stuck import call_scheduler
from mltasks.engine.sweep_queue import SweepQueue
from mltasks.record import Attempt
from rayrig_common.errors import InputError

NO_CLUSTER = os.EX_TEMPFAIL  # The scheduler's exit status when Ray does not answer.

_CRASHES = 5  # In a row, with no result between them.
_CLUSTER_SECONDS = 600


def is_supervised(folder: SweepFolder) -> bool:
    """Whether a supervisor or its scheduler is alive. The kernel frees the lock after both."""
    if folder.is_shared:  # It runs on another node, with a lock of its own.
        return False
    with folder.scheduler_lock.open("a") as lock:
        return not _try_lock(lock, fcntl.LOCK_SH)


def wait_until_gone(folder: SweepFolder) -> None:
    """A supervisor outlives its job's end by a moment, in which it tidies up."""
    with folder.scheduler_lock.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)


def engine_command(action: str, folder: SweepFolder, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "mltasks.engine", action, str(folder.root), *arguments]


def start_detached(folder: SweepFolder, command: Sequence[str]) -> None:
    """Start a supervisor, unless there is one. It inherits the lock as its standard input."""
    with folder.scheduler_lock.open("a+") as lock, folder.scheduler_log.open("a") as log:
        if _try_lock(lock, fcntl.LOCK_EX):
            # The shell leaves at once, so the supervisor is nobody's child to wait for.
            subprocess.run(
                ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh", *command],
                stdin=lock,
                stdout=log,
                stderr=log,
                cwd=folder.private,
                start_new_session=True,
                check=True,
            )


def fork_detached(folder: SweepFolder) -> bool:
    """As `start_detached`, without the start of another Python. True in the new supervisor."""
    with folder.scheduler_lock.open("a+") as lock, folder.scheduler_log.open("a") as log:
        if not _try_lock(lock, fcntl.LOCK_EX) or os.fork():
            return False
        os.setsid()
        os.chdir(folder.private)
        for stream, file in enumerate((lock, log, log)):
            os.dup2(file.fileno(), stream)
    return True


def start_child(folder: SweepFolder) -> subprocess.Popen[bytes]:
    """Start the folder's only supervisor as a child, so that it ends with a Slurm or Ray job."""
    command = engine_command("supervise", folder)
    with folder.scheduler_lock.open("a+") as lock, folder.scheduler_log.open("a") as log:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return subprocess.Popen(command, stdin=lock, stdout=log, stderr=log, cwd=folder.private)


@functools.cache
def inherited_lock() -> int:
    """Move the lock off standard input, where Ray or a monitor would inherit and outlive it."""
    lock = os.dup(0)
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)
    return lock


def supervise(folder: SweepFolder, *scheduler_arguments: str) -> None:
    """Run the scheduler again and again, until the journal says how the job ended."""
    command = engine_command("schedule", folder, *scheduler_arguments)
    crashes, silent_seconds, queue = 0, 0.0, SweepQueue.of(folder)
    with Journal(folder) as journal:
        job = journal.job()
    notifier.start(job, folder)
    while folder.journal.exists() and not has_ended(folder):
        if folder.stop_request.exists():
            _end(folder, JobState(ending="stopped"))
        elif crashes >= _CRASHES or silent_seconds > _CLUSTER_SECONDS:
            _end(folder, JobState(ending="broken", problem=_why_broken(folder)))
        else:
            if queue:
                with suppress(OSError):  # On a full disk, the scheduler joins when it can.
                    queue.join(job, folder)
                    queue.publish(job.id, Claim(), supervisor=os.getpid())
            results, began = _count_results(folder), time.monotonic()
            status = call_scheduler(command, inherited_lock(), folder, job.id)
            if status:
                time.sleep(1)
            if status == NO_CLUSTER:
                silent_seconds += time.monotonic() - began
            elif status:
                silent_seconds = 0
                crashes = crashes + 1 if _count_results(folder) == results else 0
    if queue:
        queue.leave(job.id)
    for scratch in (folder.incoming, folder.handover):
        shutil.rmtree(scratch, ignore_errors=True)
    notifier.finish(job, folder)
    drop_links(_as_it_ended(job, folder), folder)


def _try_lock(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def has_ended(folder: SweepFolder) -> bool:
    with Journal(folder) as journal:
        return journal.job_state().ending is not None


def _as_it_ended(job: Job, folder: SweepFolder) -> Job:
    """Its reservation may have been extended meanwhile."""
    if job.notify:
        with suppress(InputError), Journal(folder) as journal:
            return journal.job()
    return job


def _count_results(folder: SweepFolder) -> int:
    with Journal(folder) as journal:
        return sum(attempt.ending not in (None, "lost") for attempt in journal.all(Attempt))


def _end(folder: SweepFolder, job_state: JobState) -> None:
    with Journal(folder) as journal:
        try:
            journal.end(job_state, "the sweep was stopped")
        except sqlite3.OperationalError:  # The disk is full.
            time.sleep(1)


def _why_broken(folder: SweepFolder) -> str:
    lines = folder.scheduler_log.read_text(errors="replace").strip().splitlines()
    cause = lines[-1] if lines else "it left no message"
    return f"The scheduler cannot run: {cause}\nIts log is {folder.scheduler_log}."
