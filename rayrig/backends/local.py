"""This machine as a backend, on an embedded Ray. The scheduler works straight in the run folder."""

import os
import socket
import sys
import time
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import IO

from platformdirs import user_cache_path, user_state_path

from mltasks.engine import supervisor
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.sweep_queue import SweepQueue
from mltasks.ids import content_id
from provision.shell import LocalShell
from rayrig.backends.base import Backend, JobGoneError, OnRows
from rayrig.backends.environment import with_local_python
from rayrig.backends.remote_folder import RemoteSweep
from rayrig.backends.shell import output_of, run_python, streaming
from rayrig_common.file_cache import CACHE_IN_PREFIX

_POLL_SECONDS = 0.1


def own_cache() -> Path:
    """This machine's cache of files, both as a launcher and as a node."""
    return user_cache_path("rayrig") / CACHE_IN_PREFIX


def own_queue() -> Path | None:
    """Of this user's sweeps that would use the same cores and GPUs. A trial's own has none."""
    if os.environ.get("RAYRIG_QUEUE") == "off" or "RAYRIG_NODE" in os.environ:
        return None
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else None
    share = [socket.gethostname(), cores, os.environ.get("CUDA_VISIBLE_DEVICES")]
    return user_state_path("rayrig") / "queues" / content_id(share)


class LocalBackend(Backend):
    def __init__(self) -> None:
        super().__init__("this machine")

    def control(
        self,
        job_id: str,
        folder: SweepFolder,
        action: str,
        *arguments: str,
        stdin: IO[bytes] | None = None,
    ) -> str:
        command = supervisor.engine_command(action, folder, *arguments)
        return output_of(LocalShell(), self.name, command, stdin)

    def stream(
        self, job_id: str, folder: SweepFolder, action: str, *arguments: str
    ) -> AbstractContextManager[IO[bytes]]:
        command = supervisor.engine_command(action, folder, *arguments)
        return streaming(LocalShell(), self.name, command)

    def run_python(self, archive: IO[bytes]) -> str:
        return run_python(LocalShell(), self.name, [sys.executable], archive)

    @property
    def environments(self) -> str:
        return str(user_cache_path("rayrig") / "environments")

    def adapt(self, job: Job) -> Job:
        return replace(with_local_python(job), cache=str(own_cache()))

    def start(self, job: Job, journal: Journal) -> None:
        self.restart(job, journal.folder)

    def restart(self, job: Job, folder: SweepFolder) -> None:
        folder.queue_name.unlink(missing_ok=True)
        if queue := own_queue():
            folder.queue_name.write_text(str(queue))
        command = [sys.executable, "-P", "-m", "rayrig.sweeps.local_process", str(folder.root)]
        supervisor.start_detached(folder, command)

    def is_running(self, job: Job, folder: SweepFolder) -> bool:
        return supervisor.is_supervised(folder)

    def stop_by_id(self, job_id: str, folder: SweepFolder) -> None:
        folder.stop_request.touch()

    def _unended(self) -> dict[str, SweepFolder]:
        places = SweepQueue(queue).places() if (queue := own_queue()) else []
        folders = {place.job: SweepFolder(Path(place.folder)) for place in places}
        return {job_id: each for job_id, each in folders.items() if each.journal.exists()}

    def log_location(self, job: Job, folder: SweepFolder) -> str:
        return str(folder.scheduler_log)

    def collect_traces(self, job: Job, folder: SweepFolder, until: float | None) -> None:
        """The sweep's own process writes them."""

    def release(self, job: Job, folder: SweepFolder) -> None:
        """There is no second copy."""

    def remote_sweeps(self) -> list[RemoteSweep]:
        return []

    def fetch_inputs(self, job_id: str, folder: SweepFolder) -> None:
        raise JobGoneError(self.name)

    def follow(self, job: Job, journal: Journal, on_news: OnRows) -> None:
        super().follow(job, journal, on_news)
        supervisor.wait_until_gone(journal.folder)  # It saves the traces after the job's end.
        on_news()

    def receive(
        self, job_id: str, journal: Journal, on_rows: OnRows, action: str, *extra: str
    ) -> None:
        """The rows are here already."""
        while action == "follow" and supervisor.is_supervised(journal.folder):
            on_rows()
            time.sleep(_POLL_SECONDS)
