"""A cluster's head as the place of a sweep. Its copy of the journal is mirrored over SSH."""

import io
import logging
import shlex
import tarfile
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

import mltasks
from mltasks.engine import feed
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.steps.resuming import inherited
from provision.cluster import Cluster
from provision.errors import NodeError
from rayrig.errors import RayrigError
from rayrig.sweeps.place import JobGoneError, Revivals
from rayrig.tracing import collect_traces
from rayrig.tracing.nodes import head_clock_offset

_log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 600
_GONE = 66

# The folder appears whole and on disk, or not at all. Then the hook resumes it after a reboot.
_UNPACK = """set -e
mkdir -p "$1.part/.rayrig"; tar -xmf - -C "$1.part"; find "$1.part" -exec sync {} +
mv "$1.part" "$1"; ln -s "$1/control" "$2"; sync "${1%/*}" "${2%/*}"
exec "$1/control" start"""
_CONTROL = f'[ -e "$1/control" ] || exit {_GONE}; folder=$1; shift; exec "$folder/control" "$@"'


class Head:
    def __init__(self, folder: SweepFolder, cluster: Cluster) -> None:
        self._folder, self._cluster = folder, cluster
        self._name = cluster.inventory.head.name
        self._remote = cluster.connect(cluster.inventory.head)
        self._told: set[str] = set()

    def adapt(self, job: Job) -> Job:
        ahead, stop_at = head_clock_offset(self._cluster), job.rules.stop_at
        rules = replace(job.rules, stop_at=stop_at and stop_at + ahead)
        return replace(job, requested=job.requested + ahead, rules=rules)

    def start(self, job: Job, journal: Journal) -> None:
        unpack = ["sh", "-c", _UNPACK, "sh", str(self._home(job)), str(self._hook(job))]
        with self._remote.popen(unpack) as process:
            assert process.stdin is not None
            with suppress(BrokenPipeError):  # Its own message says more.
                self._pack(job, journal, process.stdin)
            _, errors = process.communicate()
        if process.returncode:
            raise RayrigError(f"{self._name} could not take the sweep: {_last_line(errors)}")

    def follow(self, job: Job, journal: Journal, on_news: Callable[[], None]) -> None:
        heard_at, warned, revivals = time.monotonic(), False, Revivals()

        def on_rows() -> None:
            nonlocal heard_at, warned
            heard_at, warned = time.monotonic(), False
            on_news()

        while journal.pulse().ending is None:
            try:
                self._mirror("follow", job, journal, on_rows)
                revivals.note(
                    journal, log=f"{self._home(job)}/.rayrig/scheduler.log on {self._name}"
                )
            except NodeError as error:
                if time.monotonic() > heard_at + _PATIENCE_SECONDS:
                    raise RayrigError(
                        f"{error}\nThe sweep may still be running. Follow it again with `rayrig "
                        "attach`, or run the rest elsewhere with the same --out and another -i."
                    ) from None
                if not warned:
                    _log.warning("%s Trying again.", error)
                warned = True
                time.sleep(1)

    def fetch(self, job: Job, journal: Journal) -> None:
        self._mirror("fetch", job, journal, lambda: None)

    def stop(self, job: Job) -> None:
        with self._remote.popen(self._control(job, "stop")) as process:
            _, errors = process.communicate()
        self._check(process.returncode, errors)

    def collect_traces(self, job: Job, until: float | None) -> None:
        notices = collect_traces(
            self._folder.root, self._cluster, job.requested, until=until, final=until is not None
        )
        for notice in notices:
            if notice not in self._told:
                self._told.add(notice)
                _log.warning("%s", notice)

    def release(self, job: Job) -> None:
        with suppress(NodeError):
            self._remote.run(["rm", "-rf", str(self._hook(job)), str(self._home(job))])

    def _home(self, job: Job) -> PurePosixPath:
        return PurePosixPath(self._remote.prefix, "sweeps", job.id)

    def _hook(self, job: Job) -> PurePosixPath:
        return PurePosixPath(self._remote.prefix, "on-start", f"sweep-{job.id}")

    def _control(self, job: Job, *arguments: str) -> list[str]:
        return ["sh", "-c", _CONTROL, "sh", str(self._home(job)), *arguments]

    def _mirror(self, action: str, job: Job, journal: Journal, on_rows: Callable[[], None]) -> None:
        with self._remote.popen(self._control(job, action, str(journal.last_seq()))) as process:
            assert process.stdout is not None
            try:
                whole = feed.receive(process.stdout, self._folder, journal, on_rows)
            except BaseException:
                process.kill()
                raise
            _, errors = process.communicate()
        if not whole:
            self._check(process.returncode or 1, errors)

    def _check(self, status: int, errors: bytes) -> None:
        if status == _GONE:
            raise JobGoneError(
                f"{self._name} no longer holds the sweep of {self._folder.root}. "
                "Run `rayrig sweep` again with the same --out: it does only what is missing."
            )
        if status:
            raise NodeError(f"Lost touch with the head, {self._name}: {_last_line(errors)}.")

    def _pack(self, job: Job, journal: Journal, stream: IO[bytes]) -> None:
        there, package = SweepFolder(Path()), Path(mltasks.__file__).parent
        with (
            tempfile.TemporaryDirectory(dir=self._folder.private) as scratch,
            tarfile.open(fileobj=stream, mode="w|", dereference=True) as archive,
        ):
            journal.copy_to(copy := Path(scratch, "journal"))
            archive.add(copy, str(there.journal))
            archive.add(self._folder.bundle(job.bundle), str(there.bundle(job.bundle)))
            for trial in inherited(job, journal.latest()):
                archive.add(self._folder.trial(trial), str(there.trial(trial)))
            for file in package.rglob("*.py"):
                archive.add(file, f"code/mltasks/{file.relative_to(package)}")
            script = self._control_script(job).encode()
            member = tarfile.TarInfo("control")
            member.size, member.mode = len(script), 0o755
            archive.addfile(member, io.BytesIO(script))

    def _control_script(self, job: Job) -> str:
        in_env = shlex.quote(f"{self._remote.prefix}/bin/in-env")
        return (
            f"#!/bin/sh\ncd {shlex.quote(str(self._home(job)))} || exit\n"
            f'exec {in_env} env PYTHONPATH="$PWD/code" '
            'python -P -m mltasks.engine "${1:-start}" "$PWD" ${2:+"$2"}\n'
        )


def _last_line(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()
    return lines[-1].rstrip(".") if lines else "the connection closed"
