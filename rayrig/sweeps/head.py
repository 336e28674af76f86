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
        self._warnings = Warnings()

    def adapt(self, job: Job) -> Job:
        return on_clock(job, ahead=head_clock_offset(self._cluster))

    def start(self, job: Job, journal: Journal) -> None:
        unpack = ["sh", "-c", _UNPACK, "sh", str(self._home(job)), str(self._hook(job))]
        self._outpost(job).send(job, journal, {"control": self._control_script(job)}, unpack)

    def follow(self, job: Job, journal: Journal, on_news: Callable[[], None]) -> None:
        revivals = Revivals()

        def turn(on_rows: OnRows) -> None:
            self._outpost(job).mirror("follow", journal, on_rows)
            revivals.note(journal, log=f"{self._home(job)}/.rayrig/scheduler.log on {self._name}")

        follow_patiently(journal, turn, on_news)

    def fetch(self, job: Job, journal: Journal) -> None:
        self._outpost(job).mirror("fetch", journal, lambda: None)

    def stop(self, job: Job) -> None:
        self._outpost(job).control("stop")

    def collect_traces(self, job: Job, until: float | None) -> None:
        notices = collect_traces(
            self._folder.root, self._cluster, job.requested, until=until, final=until is not None
        )
        self._warnings.give(notices)

    def release(self, job: Job) -> None:
        with suppress(NodeError):
            self._remote.run(["rm", "-rf", str(self._hook(job)), str(self._home(job))])

    def _home(self, job: Job) -> PurePosixPath:
        return PurePosixPath(self._remote.prefix, "sweeps", job.id)

    def _hook(self, job: Job) -> PurePosixPath:
        return PurePosixPath(self._remote.prefix, "on-start", f"sweep-{job.id}")

    def _outpost(self, job: Job) -> Outpost:
        return Outpost(self._name, self._remote, self._home(job), self._folder)

    def _control_script(self, job: Job) -> str:
        in_env = shlex.quote(f"{self._remote.prefix}/bin/in-env")
        return (
            f"#!/bin/sh\ncd {shlex.quote(str(self._home(job)))} || exit\n"
            f'exec {in_env} env PYTHONPATH="$PWD/code" '
            'python -P -m mltasks.engine "${1:-start}" "$PWD" ${2:+"$2"}\n'
        )
