"""What every backend does alike: follow a sweep, retry lost connections, restart the scheduler."""

import json
import logging
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import msgspec

from mltasks.engine import feed
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.live_changes import summary_of
from playbooks.controller.downloads import index_variables
from provision.converge.health import RunningSweep, in_queue_order
from provision.errors import NodeError
from rayrig.backends.remote_folder import RemoteSweep
from rayrig.backends.warnings import DiskWarning, Warnings
from rayrig.cluster_needs import ClusterNeeds
from rayrig_common.errors import RayrigError

_log = logging.getLogger(__name__)

_MOST_RESTARTS = 5  # With no new row between them.
_RETRY_SECONDS = 600

OnRows = Callable[[], None]


class JobGoneError(RayrigError):
    """The backend answers, but no longer holds the job."""

    def __init__(self, backend: str) -> None:
        super().__init__(
            f"{backend} no longer holds this sweep. "
            "Start it again with the same --out: it does only what is missing."
        )


class Backend(ABC):
    """A subclass gives the start of a job, and a transport to the actions of `mltasks.engine`.

    `folder`, like a journal's, is the run folder on this machine. Methods raise NodeError if the
    backend does not answer, and JobGoneError if it does not hold the job.
    """

    def __init__(self, name: str) -> None:
        self.name = name  # Of the machine that holds its sweeps, for messages.
        self._warnings, self._disk = Warnings(), DiskWarning(name)

    # The transport.

    @abstractmethod
    def control(
        self,
        job_id: str,
        folder: SweepFolder,
        action: str,
        *arguments: str,
        stdin: IO[bytes] | None = None,
    ) -> str:
        """Run an action to its end, and give what it printed."""

    @abstractmethod
    def stream(
        self, job_id: str, folder: SweepFolder, action: str, *arguments: str
    ) -> AbstractContextManager[IO[bytes]]:
        """What an action writes, as it does so. Raise EOFError in the block if it breaks off."""

    @abstractmethod
    def run_python(self, archive: IO[bytes]) -> str:
        """Run a tar file's main.py in a temporary folder, with no job. Gives what it printed."""

    # The trials' own environment.

    @property
    @abstractmethod
    def environments(self) -> str:
        """The folder there that keeps the builds."""

    def download_variables(self, sources: Sequence[str]) -> AbstractContextManager[dict[str, str]]:
        """Those with which a program there can download from these addresses, within the block."""
        return nullcontext(index_variables())

    # The start of a job, and its end.

    def prepare(self, needs: ClusterNeeds) -> None:  # noqa: B027 - not every backend has work
        """Get ready for new jobs. Raises InputError if none could run."""

    @abstractmethod
    def adapt(self, job: Job) -> Job:
        """The job as it is to run here. Raises InputError if it cannot."""

    @abstractmethod
    def start(self, job: Job, journal: Journal) -> None:
        """Start the job, which is in the journal, so that it outlives this process."""

    def restart(self, job: Job, folder: SweepFolder) -> None:
        """Start a job again that neither runs nor has an `ending`."""
        self.control(job.id, folder, "start")

    def is_running(self, job: Job, folder: SweepFolder) -> bool:
        """Whether something is at work on the job, or queued to be. Starts nothing."""
        return bool(self.control(job.id, folder, "status").strip())

    def ending(self, job: Job) -> JobState | None:
        """How the job has ended, if the backend has ended it for good."""
        return None

    def stop(self, job: Job, folder: SweepFolder) -> None:
        """Ask the job to end, without waiting."""
        self.stop_by_id(job.id, folder)

    def stop_by_id(self, job_id: str, folder: SweepFolder) -> None:
        self.control(job_id, folder, "stop")

    def enqueue(self, job_id: str, folder: SweepFolder, *, first: bool = False) -> list[str]:
        """See that a started job has its place, or the first. Names the sweeps ahead of it."""
        answer = self.control(job_id, folder, "enqueue", "first" if first else "last")
        return list(json.loads(answer.splitlines()[-1]))

    def queue(self) -> list[RunningSweep]:
        """The sweeps that run or wait here, whoever started them, in their order."""
        answers = []
        for job_id, folder in self._unended().items():
            with suppress(JobGoneError):  # It has ended, and been fetched meanwhile.
                answers += self.control(job_id, folder, "status").splitlines()
        found = (json.loads(line) for line in answers if line.startswith("{"))
        return in_queue_order(msgspec.convert(each, RunningSweep) for each in found)

    def _unended(self) -> dict[str, SweepFolder]:
        """Their run folders, by job."""
        sweeps = (each for each in self.remote_sweeps() if each.id and not each.has_ended)
        return {sweep.id: SweepFolder(Path(sweep.home)) for sweep in sweeps}

    @abstractmethod
    def log_location(self, job: Job, folder: SweepFolder) -> str:
        """Where the user finds the scheduler's log."""

    @abstractmethod
    def collect_traces(self, job: Job, folder: SweepFolder, until: float | None) -> None:
        """Fetch the monitors' new samples. `until` is given once the job has ended."""

    @abstractmethod
    def release(self, job: Job, folder: SweepFolder) -> None:
        """Delete what an ended job left, now that all of it is in the run folder."""

    @abstractmethod
    def remote_sweeps(self) -> list[RemoteSweep]:
        """The sweeps that it holds and that are not released yet, whoever started them."""

    @abstractmethod
    def fetch_inputs(self, job_id: str, folder: SweepFolder) -> None:
        """The grid and the project's files, for a run folder that is made anew."""

    # Following a job, which is the same everywhere.

    def follow(self, job: Job, journal: Journal, on_news: OnRows) -> None:
        """Keep the run folder up to date until the job has ended."""
        restarts: Counter[int] = Counter()
        # Counted from the first error, not from the last row: one large file may take a long time.
        give_up_at: float | None = None

        def on_rows() -> None:
            nonlocal give_up_at
            if give_up_at is not None:
                journal.unmark_unconfirmed()
            give_up_at = None
            on_news()

        while journal.job_state().ending is None:
            try:
                self._follow_once(job, journal, on_rows, restarts)
            except NodeError as error:
                if give_up_at is None:
                    give_up_at = time.monotonic() + _RETRY_SECONDS
                    _log.warning("%s Trying again.", error)
                    journal.mark_unconfirmed()
                elif time.monotonic() > give_up_at:
                    raise RayrigError(
                        f"{error}\nThe sweep may still be running. Follow it again with `rayrig "
                        "attach`, or run the rest elsewhere with the same --out and another -i."
                    ) from None
                time.sleep(1)

    def fetch(self, job: Job, journal: Journal, on_rows: OnRows = lambda: None) -> None:
        """Bring the run folder up to date once."""
        ending = self.ending(job)  # Asked first, so that an ended job has no rows left to come.
        self.receive(job.id, journal, on_rows, "fetch")
        if ending and journal.job_state().ending is None:
            self.receive(job.id, journal, on_rows, "fetch", feed.CHECKPOINTS)
            has_failed = ending.ending == "broken"
            journal.end(ending, "its job failed" if has_failed else "the sweep was stopped")

    def receive(
        self, job_id: str, journal: Journal, on_rows: OnRows, action: str, *extra: str
    ) -> None:
        """Store the rows and files that `follow` or `fetch` sends, after the journal's last row."""
        after = follow_arguments(journal)
        with self.stream(job_id, journal.folder, action, *after, *extra) as stream:
            if not feed.receive(stream, journal.folder, journal, on_rows, self._disk.update):
                raise EOFError

    def _follow_once(
        self, job: Job, journal: Journal, on_rows: OnRows, restarts: Counter[int]
    ) -> None:
        if self.is_running(job, journal.folder):
            self.receive(job.id, journal, on_rows, "follow")
            return
        self.fetch(job, journal, on_rows)
        if journal.job_state().ending is None:
            restarts[seq := journal.last_seq()] += 1
            if restarts[seq] > _MOST_RESTARTS:
                log = self.log_location(job, journal.folder)
                raise RayrigError(f"The scheduler keeps dying as it starts. Its log is {log}.")
            self.restart(job, journal.folder)


def follow_arguments(journal: Journal) -> list[str]:
    """What a run folder has already. An engine that sends no live files takes no summary."""
    return [str(journal.last_seq()), *filter(None, [summary_of(journal.folder)])]


def on_clock(job: Job, ahead: float) -> Job:
    """The job with its times on a clock that is so many seconds ahead of this machine's."""
    stop_at, expires = (each and each + ahead for each in (job.rules.stop_at, job.rules.expiry))
    rules = replace(job.rules, stop_at=stop_at, expires=expires)
    return replace(job, requested=job.requested + ahead, rules=rules)
