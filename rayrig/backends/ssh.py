"""Nodes that `up` has made a Ray cluster, as a backend. Their head is reached over SSH."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from provision.cluster import Cluster
from provision.converge.remainder import wait_for_services
from provision.errors import NodeError
from rayrig.backends.base import OnRows, on_clock
from rayrig.backends.remote_folder import control_script
from rayrig.backends.shell import ShellBackend
from rayrig.tracing import collect_traces
from rayrig.tracing.nodes import head_clock_offset

# The folder appears whole and on disk, or not at all. Then the hook resumes it after a reboot.
# A file with a second link is the cache's, which has synced it.
_UNPACK = r"""find "$1.part" \( -type d -o -links 1 \) -exec sync {} +
mv "$1.part" "$1"; ln -s "$1/control" "$2"; sync "${1%/*}" "${2%/*}"
exec "$1/control" start"""


class SshBackend(ShellBackend):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._head = cluster, cluster.connect(cluster.inventory.head)
        super().__init__(cluster.inventory.head.name, self._head)

    @property
    def prefix(self) -> PurePosixPath:
        return self._head.prefix

    @property
    def python(self) -> list[str]:
        return [f"{self.prefix}/bin/in-env", "python"]

    def adapt(self, job: Job) -> Job:
        if expires := self._cluster.inventory.expires:
            job = replace(job, rules=replace(job.rules, expiry=expires.timestamp()))
        return on_clock(job, ahead=head_clock_offset(self._cluster))

    def start(self, job: Job, journal: Journal) -> None:
        if self._cluster.remainder:
            wait_for_services(self._head, self._cluster.inventory)
        control = control_script(str(self._home(job.id)), self.python)
        files = {"control": control, str(SweepFolder(Path()).queue_name): f"{self.prefix}/queue"}
        self._send(job, journal, files, _UNPACK, self._hook(job))

    def follow(self, job: Job, journal: Journal, on_news: OnRows) -> None:
        remainder = self._cluster.remainder
        with remainder.in_background() if remainder else nullcontext():
            super().follow(job, journal, on_news)

    def collect_traces(self, job: Job, folder: SweepFolder, until: float | None) -> None:
        if (remainder := self._cluster.remainder) and remainder.is_running:
            if until is None:
                return  # A node that is not set up yet would count as a fault.
            remainder.wait()
        notices = collect_traces(
            folder.root, self._cluster, job.requested, until=until, final=until is not None
        )
        if not (remainder and remainder.is_interrupted):  # That has been said, and explains them.
            self._warnings.give(notices)

    def release(self, job: Job, folder: SweepFolder) -> None:
        with suppress(NodeError):
            self._remove(job, self._hook(job), f"{self.prefix}/sweeps/work/{job.id}")

    def _hook(self, job: Job) -> str:
        return f"{self.prefix}/on-start/sweep-{job.id}"
