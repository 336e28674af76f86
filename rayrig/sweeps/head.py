"""A cluster's head as the place of a sweep. Its copy of the journal is mirrored over SSH."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from provision.cluster import Cluster
from provision.errors import NodeError
from rayrig.sweeps.afar import OnRows, Revivals, Warnings, follow_patiently, on_clock
from rayrig.sweeps.full_disk import DiskWarning
from rayrig.sweeps.outpost import Outpost
from rayrig.tracing import collect_traces
from rayrig.tracing.nodes import head_clock_offset

# The folder appears whole and on disk, or not at all. Then the hook resumes it after a reboot.
_UNPACK = """set -e
mkdir -p "$1.part"; tar -xmf - -C "$1.part"; find "$1.part" -exec sync {} +
mv "$1.part" "$1"; ln -s "$1/control" "$2"; sync "${1%/*}" "${2%/*}"
exec "$1/control" start"""


class Head:
    def __init__(self, folder: SweepFolder, cluster: Cluster) -> None:
        self._folder, self._cluster = folder, cluster
        self._name = cluster.inventory.head.name
        self._remote = cluster.connect(cluster.inventory.head)
        self._warnings, self._disk = Warnings(), DiskWarning(self._name)

    def adapt(self, job: Job) -> Job:
        return on_clock(job, ahead=head_clock_offset(self._cluster))

    def start(self, job: Job, journal: Journal) -> None:
        unpack = ["sh", "-c", _UNPACK, "sh", str(self._home(job.id)), str(self._hook(job))]
        self.outpost(job.id).send(job, journal, {"control": self._control_script(job)}, unpack)

    def follow(self, job: Job, journal: Journal, on_news: Callable[[], None]) -> None:
        revivals = Revivals()

        def turn(on_rows: OnRows) -> None:
            self.outpost(job.id).mirror("follow", journal, on_rows)
            revivals.note(
                journal, log=f"{self._home(job.id)}/.rayrig/scheduler.log on {self._name}"
            )

        follow_patiently(journal, turn, on_news)

    def fetch(self, job: Job, journal: Journal) -> None:
        self.outpost(job.id).mirror("fetch", journal, lambda: None)

    def is_running(self, job: Job) -> bool:
        return bool(self.outpost(job.id).control("status").strip())

    def stop(self, job: Job) -> None:
        self.outpost(job.id).control("stop")

    def collect_traces(self, job: Job, until: float | None) -> None:
        notices = collect_traces(
            self._folder.root, self._cluster, job.requested, until=until, final=until is not None
        )
        self._warnings.give(notices)

    def release(self, job: Job) -> None:
        with suppress(NodeError):
            self._remote.run(["rm", "-rf", str(self._hook(job)), str(self._home(job.id))])

    def outpost(self, job_id: str) -> Outpost:
        return Outpost(self._name, self._remote, self._home(job_id), self._folder, self._disk)

    def _home(self, job_id: str) -> PurePosixPath:
        return PurePosixPath(self._remote.prefix, "sweeps", job_id)

    def _hook(self, job: Job) -> PurePosixPath:
        return PurePosixPath(self._remote.prefix, "on-start", f"sweep-{job.id}")

    def _control_script(self, job: Job) -> str:
        in_env = shlex.quote(f"{self._remote.prefix}/bin/in-env")
        return (
            f"#!/bin/sh\ncd {shlex.quote(str(self._home(job.id)))} || exit\n"
            f'exec {in_env} env PYTHONPATH="$PWD/code" '
            'python -P -m mltasks.engine "${1:-start}" "$PWD" ${2:+"$2"} $3\n'
        )
