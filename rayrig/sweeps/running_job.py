"""Send a request to a job that has started, whether or not another launcher follows it."""

import json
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
from mltasks.engine.requests import Edit, JobRequest
from mltasks.engine.shipment import shipment_in
from provision.errors import NodeError
from rayrig.backends import open_backend
from rayrig.backends.base import JobGoneError
from rayrig.sweeps.follow import collect_and_release
from rayrig.sweeps.run_folder import FolderBusyError, explaining_write_errors, launcher_lock
from rayrig_common.errors import InputError, RayrigError

NOT_YET = (
    "The sweep's scheduler has not answered: it is busy, waits for its turn, or is not running. "
    "It has the request, and carries it out as soon as it can."
)
_FOLLOWER_SECONDS = 10  # For another launcher to bring home what has just happened.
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
        """With their times on the backend's clock."""
        return self.backend.adapt(replace(self._job, rules=rules)).rules

    def catch_up(self) -> bool:
        """Bring the run folder up to date. False if another launcher is there to do that."""
        try:
            with launcher_lock(self._folder, wait=0):
                if not self.has_ended:
                    self.backend.fetch(self._job, self.journal)
                    if self.has_ended:
                        collect_and_release(self.backend, self._job, self.journal)
        except FolderBusyError:
            return False
        return True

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
            reply = self._deliver(name, request, files, links)
        except (NodeError, JobGoneError):
            if not self.has_ended:  # Or whoever follows it has just deleted its folder there.
                raise
            return None
        if reply is None:
            requests.keep_copy(self._folder, name, request)
        self._bring_home(reply)
        return reply

    def _lacking(self, job: Job) -> list[Path]:
        """Those of an edited job's files that its backend does not have."""
        there = self.backend.control(job.id, self._folder, "parts").split()
        parts = shipment_in(self._folder, job.bundle).sizes.keys() - there
        return [*(self._folder.parts / part for part in parts), self._folder.shipment(job.bundle)]

    def _deliver(
        self, name: str, request: JobRequest, files: list[Path], links: Mapping[str, str]
    ) -> Reply | None:
        with tempfile.TemporaryFile(dir=self._folder.private) as archive:
            requests.pack(archive, self._folder, name, request, files, links)
            archive.seek(0)
            said = self.backend.control(self._job.id, self._folder, "request", name, stdin=archive)
        lines = (line for line in said.splitlines() if line.startswith('{"request"'))
        return next((msgspec.convert(json.loads(line), Reply) for line in lines), None)

    def _bring_home(self, reply: Reply | None) -> None:
        """Have the reply in the run folder, or else the job's end if that is why there is none."""
        give_up_at = time.monotonic() + _FOLLOWER_SECONDS
        with suppress(NodeError):  # The request has arrived all the same.
            while not self.catch_up() and not self.has_ended and time.monotonic() < give_up_at:
                if reply and reply.request in requests.replies_in(self.journal):
                    return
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
    if journal.job_state().ending:
        raise InputError(f"The sweep in {journal.folder.root} has ended, so {wish}.")
