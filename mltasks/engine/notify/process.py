"""The supervisor's side: start a job's notifier, and give it a moment when the job has ended."""

import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mltasks.engine.entries import Notice, Notification
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.links import links_file
from rayrig_common.errors import InputError

SEND_SECONDS = 15  # For a service to take a notification.

_LOAD_SECONDS = 20  # For the notifier to load Apprise, which only a very short job waits for.
_ANSWER_SECONDS = 2
_POLL_SECONDS = 0.05


def lock_file(job: Job, folder: SweepFolder) -> Path:
    return links_file(job, folder).with_name("notifier.lock")


def start(job: Job, folder: SweepFolder) -> None:
    """Have the job's notifier running, if it needs one. It may outlive this process."""
    if job.notify and links_file(job, folder).exists():
        with suppress(OSError):
            subprocess.Popen(
                [sys.executable, "-P", "-m", "mltasks.engine.notify", folder.root],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # A library's warning may quote a URL.
                start_new_session=True,
            )


def finish(job: Job, folder: SweepFolder) -> None:
    """Wait a little for the answer to the last notification, so that a launcher hears of it."""
    if not job.notify:
        return
    with suppress(InputError, sqlite3.Error), Journal(folder) as journal:
        if journal.job_state().ending in (None, "stopped"):
            return

        def last() -> list[Notification]:
            ours = (each for each in journal.all(Notification) if each.job == job.id)
            return [each for each in ours if Notification.END in each.events]

        if not _comes(last, 1):
            start(job, folder)  # It may have died.
        if not _comes(last, _LOAD_SECONDS):
            message = "The notification of the end is not sent so far: its process does not start."
        elif not _comes(lambda: last()[0].is_settled, _ANSWER_SECONDS):
            message = "The notification of the end has had no answer so far. It may not arrive."
        else:
            return
        journal.write(Notice(time.time(), message))


def wait_for_answer(folder: SweepFolder) -> None:
    """For a Slurm or Ray job, whose end would cut the sending short."""
    with suppress(InputError), Journal(folder) as journal:

        def is_sending() -> bool:
            ours = (each for each in journal.all(Notification) if each.job == job_id)
            return not all(each.is_settled for each in ours)

        job_id = journal.job().id
        _comes(lambda: not is_sending(), SEND_SECONDS)


def _comes(find: Callable[[], object], seconds: float) -> bool:
    end = time.monotonic() + seconds
    while not (is_found := bool(find())) and time.monotonic() < end:
        time.sleep(_POLL_SECONDS)
    return is_found
