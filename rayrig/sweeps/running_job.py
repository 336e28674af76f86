"""Send a request to a job that has started, whether or not another launcher follows it."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from mltasks.engine import requests
from mltasks.engine.entries import Reply
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.engine.requests import Edit, JobRequest, Outcome
from mltasks.engine.shipment import shipment_in
from provision.errors import NodeError
from rayrig.backends import open_backend
from rayrig.backends.base import JobGoneError
from rayrig.sweeps.follow import fetch_news
from rayrig.sweeps.outputs import write_outputs
from rayrig.sweeps.run_folder import FolderBusyError, explaining_write_errors, launcher_lock
from rayrig_common.errors import InputError, RayrigError

NOT_YET = (
    "The sweep's scheduler has not answered: it is busy, waits for its turn, or is not running. "
    "It has the request, and carries it out as soon as it can."
)
_REPLY_SECONDS = 10  # For another launcher to bring a reply to the run folder.
_POLL_SECONDS = 0.1


class RunningJob:
    """The job in a run folder's journal. Methods raise NodeError if its backend does not answer."""

    def __init__(self, journal: Journal) -> None:
        self.journal, self._folder, self._job = journal, journal.folder, journal.job()
        self.backend = open_backend(self._job.inventory)

    @property
    def has_ended(self) -> bool:
        return self.journal.job_state().ending is not None

    def adapted(self, rules: Rules) -> Rules:
        """With their times on the backend's clock, and the reservation's end as it is now."""
        if rules.stop_at is None and self._job.rules.expires is None:
            return rules
        return self.backend.adapt(replace(self._job, rules=rules)).rules

    def catch_up(self) -> bool:
        """Bring the run folder up to date. False if another launcher is there to do that."""
        try:
            with launcher_lock(self._folder, wait=0):
                if not self.has_ended:
                    self._fetch()
        except FolderBusyError:
            return False
        return True

    def is_running(self) -> bool:
        """Whether something is at work on it, or queued to be."""
        return not self.has_ended and self.backend.is_running(self._job, self._folder)

    def send(
        self,
        request: JobRequest,
        links: Mapping[str, str] = {},
        copy_grid: Callable[[Path], None] | None = None,
    ) -> Reply | None:
        """None if the job has ended first, or else if the request is still open."""
        name = requests.new_name(self._job)
        self._folder.requests.mkdir(exist_ok=True)
        grid = self._folder.edited_grid(name)
        if copy_grid:
            copy_grid(grid)
        try:
            files = self._lacking(request.job) if isinstance(request, Edit) else []
            files += [grid] if copy_grid else []
            outcome = self._deliver(name, request, files, links)
        except (NodeError, JobGoneError):
            if not self.has_ended:  # Or whoever follows it has just deleted its folder there.
                raise
            return None
        if outcome.reply:
            with suppress(NodeError):  # It is done all the same.
                self._catch_up_to(lambda: name in requests.replies_in(self.journal), _REPLY_SECONDS)
        elif outcome.has_ended:
            self._catch_up_to(lambda: self.has_ended, math.inf)
        else:
            requests.keep_copy(self._folder, name, request)
        return outcome.reply

    def _fetch(self) -> None:
        fetch_news(self.backend, self._job, self.journal)
        if self.has_ended:
            write_outputs(self._folder)

    def _lacking(self, job: Job) -> list[Path]:
        """Those of an edited job's files that its backend does not have."""
        there = self.backend.control(job.id, self._folder, "parts").split()
        parts = shipment_in(self._folder, job.bundle).sizes.keys() - there
        return [*(self._folder.parts / part for part in parts), self._folder.shipment(job.bundle)]

    def _deliver(
        self, name: str, request: JobRequest, files: list[Path], links: Mapping[str, str]
    ) -> Outcome:
        with tempfile.TemporaryFile(dir=self._folder.private) as archive:
            requests.pack(archive, self._folder, name, request, files, links)
            archive.seek(0)
            said = self.backend.control(self._job.id, self._folder, "request", name, stdin=archive)
        line = next(line for line in said.splitlines() if line.startswith('{"reply"'))
        return msgspec.json.decode(line, type=Outcome)

    def _catch_up_to(self, has_come: Callable[[], bool], seconds: float) -> None:
        give_up_at = time.monotonic() + seconds
        while not (has_come() or self.catch_up()) and time.monotonic() < give_up_at:
            time.sleep(_POLL_SECONDS)


@contextmanager
def running_job(path: Path, wish: str) -> Iterator[RunningJob]:
    """For a command that does nothing else. `wish` is such as "no trial can be cancelled"."""
    folder = SweepFolder(path.resolve())
    with Journal(folder) as journal, explaining_write_errors(folder):
        refuse_if_ended(journal, wish)
        if not journal.job().takes_requests:
            raise InputError(
                f"An earlier release of rayrig started the sweep in {path}, so {wish}. End it "
                "with `rayrig stop`, and start it again."
            )
        try:
            (job := RunningJob(journal)).catch_up()
            refuse_if_ended(journal, wish)
            yield job
        except NodeError as error:
            raise RayrigError(
                f"{error}\nThe sweep is out of reach, so {wish}. Try again when the cluster "
                "answers."
            ) from None


def refuse_if_ended(journal: Journal, wish: str) -> None:
    if ending := journal.job_state().ending:
        rest = "" if ending == "complete" else " Run it again with the same --out to do the rest."
        raise InputError(f"The sweep in {journal.folder.root} has ended, so {wish}.{rest}")
