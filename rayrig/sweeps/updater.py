"""Keeps a run folder up to date for those who only watch it, whether or not a launcher is there.

A watcher never starts or stops the job, and never keeps a launcher waiting.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import IO, cast

from filelock import FileLock, Timeout

from mltasks.engine import feed
from mltasks.engine.folder import SweepFolder
from mltasks.engine.heard import last_heard
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.supervisor import is_supervised
from rayrig.backends import open_backend
from rayrig.backends.base import Backend, follow_arguments
from rayrig.periodic import every
from rayrig.sweeps.follow import catch_up
from rayrig.sweeps.outputs import write_outputs
from rayrig.sweeps.run_folder import (
    AccessEndedError,
    FolderBusyError,
    WriteAccess,
    explaining_write_errors,
)
from rayrig_common.errors import RayrigError

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 3
_TRACE_SECONDS = 30
_RECENT_SECONDS = 2  # What was heard so lately is up to date.
_SILENT_SECONDS = 15
_LEAVE_SECONDS = 2  # For the stream to close. It takes longer only if the head does not answer.


@contextmanager
def kept_up_to_date(folder: SweepFolder, *, with_traces: bool = False) -> Iterator["Updater"]:
    """Within the block, the journal and the live files follow the backend's."""
    updater = Updater(folder, with_traces)
    try:
        yield updater
    finally:
        updater.close()


class Updater:
    def __init__(self, folder: SweepFolder, with_traces: bool) -> None:
        self._folder, self._with_traces, self._began = folder, with_traces, time.time()
        self._problem: str | None = None
        self._awaits_word = False  # From a head.
        self._is_current, self._is_over = threading.Event(), threading.Event()
        self._finishing = threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        """Why the run folder may be behind, or why its sweep makes no progress."""
        heard = last_heard(self._folder)
        silence = time.time() - max(self._began, heard.time if heard else 0)
        if self._problem is None and self._awaits_word and silence > _SILENT_SECONDS:
            return f"Nothing has come from the head of the cluster for over {_SILENT_SECONDS} s."
        return self._problem

    @property
    def clock_ahead(self) -> float:
        """By how many seconds the journal's clock is ahead of this machine's."""
        heard = last_heard(self._folder)
        return heard.clock_ahead if heard and self._awaits_word else 0

    @property
    def is_remote(self) -> bool:
        """Whether the job runs on a backend other than this machine."""
        return self._awaits_word

    @property
    def is_current(self) -> bool:
        return self._is_current.is_set()

    def wait_until_current(self) -> None:
        """Or until there is a problem."""
        while not (self._is_current.wait(_POLL_SECONDS) or self.problem):
            pass

    def close(self) -> None:
        self._is_over.set()
        with self._finishing:
            pass
        self._thread.join(_LEAVE_SECONDS)

    def _run(self) -> None:
        pause = 0.0
        while not self._is_over.wait(pause):
            try:
                with explaining_write_errors(self._folder), Journal(self._folder) as journal:
                    self._keep_up(journal)
            except RayrigError as error:
                self._problem = str(error)
            finally:
                self._is_current.set()
            pause = _RETRY_SECONDS

    def _keep_up(self, journal: Journal) -> None:
        """Returns if there is a problem. A sweep that has ended may be started again."""
        job = None
        while not self._is_over.is_set():
            if journal.job_state().ending:
                job, self._awaits_word, self._problem = None, False, None
                self._is_current.set()
            else:
                job = job or journal.job()
                self._awaits_word = job.inventory is not None
                try:
                    self._take_over(journal)
                except (Timeout, FolderBusyError, AccessEndedError):
                    self._rely_on_another()
                if self._problem:
                    return
            self._is_over.wait(_POLL_SECONDS)

    def _rely_on_another(self) -> None:
        heard, self._problem = last_heard(self._folder), None
        if not self._awaits_word or (heard and heard.time > time.time() - _RECENT_SECONDS):
            self._is_current.set()

    def _take_over(self, journal: Journal) -> None:
        """Follow the job for as long as it runs, and then fetch its end as `report` does."""
        with FileLock(self._folder.private / "watcher.lock", timeout=0):
            access, job = WriteAccess(self._folder), journal.job()
            self._awaits_word = job.inventory is not None
            if job.inventory:
                self._follow(job, journal, access)
            else:
                self._wait_for_scheduler(access)
            with self._finishing, access.writing():
                if not (self._is_over.is_set() or journal.job_state().ending):
                    self._problem = catch_up(self._folder, journal)
                if job.inventory and journal.job_state().ending:
                    write_outputs(self._folder)

    def _wait_for_scheduler(self, access: WriteAccess) -> None:
        """On this machine, it writes to the run folder itself."""
        while is_supervised(self._folder):
            self._on_current()
            if self._is_over.wait(_POLL_SECONDS):
                return
            access.check()

    def _follow(self, job: Job, journal: Journal, access: WriteAccess) -> None:
        folder = self._folder
        try:
            backend = open_backend(job.inventory)
            while backend.is_running(job, folder):
                with access.writing():
                    journal.unmark_unconfirmed()
                    after = follow_arguments(journal)
                with (
                    self._collecting_traces(backend, job),
                    backend.stream(job.id, folder, "follow", *after) as stream,
                    access.writing(),
                ):
                    self._receive(cast(IO[bytes], _Source(stream, access, self._is_over)), journal)
        except feed.JobEndsError:
            pass
        except RayrigError:
            if self._is_over.wait(_POLL_SECONDS):  # Ctrl-C has ended the connection too.
                return
            with access.writing():  # On a running Ray, a launcher's stream replaces this one.
                journal.mark_unconfirmed()
            raise

    def _collecting_traces(self, backend: Backend, job: Job) -> AbstractContextManager[None]:
        collect = partial(backend.collect_traces, job, self._folder, None)
        return every(_TRACE_SECONDS, collect, at_once=True) if self._with_traces else nullcontext()

    def _receive(self, stream: IO[bytes], journal: Journal) -> None:
        if not feed.receive(
            stream, self._folder, journal, lambda: None, on_current=self._on_current, until_end=True
        ):
            raise EOFError

    def _on_current(self) -> None:
        self._problem = None
        self._is_current.set()


class _Source:
    """A stream. While it is waited for, a launcher may take the run folder."""

    def __init__(self, stream: IO[bytes], access: WriteAccess, is_over: threading.Event) -> None:
        self._stream, self._access, self._is_over = stream, access, is_over

    def read(self, size: int) -> bytes:
        with self._access.waiting():
            data = self._stream.read(size)
        if self._is_over.is_set():
            raise AccessEndedError
        return data
