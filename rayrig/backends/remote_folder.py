"""A sweep's folder on a backend: what is sent to make it, its `control` script, and its listing."""

import io
import json
import shlex
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec

from mltasks.engine import ENGINE_PACKAGES
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.links import launchers_links
from mltasks.engine.steps.resume import inherited
from rayrig_common.scratch import scratch_folder

# With no action, as a head's hook calls it after a reboot, it starts the job.
_CONTROL = """#!/bin/sh
cd {home} || exit
action=${{1:-start}}
[ $# -eq 0 ] || shift
export PYTHONPATH="$PWD/code{inherited}"
exec {python} -P -m mltasks.engine "$action" "$PWD" "$@"
"""
# Given the start of the folders' paths, the script and a Python, which an empty head may lack.
_LIST = """start=$1 script=$2
shift 2
for code in "$start"*/code; do
    [ ! -e "$code" ] || exec "$@" -I -c "$script" "$start"*/
done"""


@dataclass(frozen=True)
class RemoteSweep:
    """As `list_sweeps` describes it."""

    path: str
    id: str = ""
    home: str = ""  # Its run folder, where it was started.
    is_running: bool = False
    has_ended: bool = False
    results: frozenset[tuple[str, float]] = frozenset()  # Each one's trial, and when it finished.
    error: str | None = None  # Why its journal cannot be read.


def control_script(home: str, python: Sequence[str], *, keep_python_path: bool = False) -> str:
    """`control ACTION [ARGUMENT...]` runs an action of the engine that was sent with the job."""
    more = "${PYTHONPATH:+:$PYTHONPATH}" if keep_python_path else ""
    return _CONTROL.format(home=shlex.quote(home), python=shlex.join(python), inherited=more)


def pack(job: Job, journal: Journal, scripts: Mapping[str, str], stream: IO[bytes]) -> None:
    """Write a tar file of the journal, project, links, checkpoints, engine and these scripts."""
    folder, there = journal.folder, SweepFolder(Path())
    latest = journal.latest()
    with (
        scratch_folder(folder.private) as scratch,
        tarfile.open(fileobj=stream, mode="w|", dereference=True) as archive,
    ):
        archive.add(scratch, str(there.private), recursive=False)
        journal.copy_to(copy := scratch / "journal")
        archive.add(copy, str(there.journal))
        archive.add(folder.archive(job.bundle), str(there.archive(job.bundle)))
        grid = folder.archive(job.bundle).with_name(Path(job.plan.source.path).name)
        checkpoints = (folder.checkpoint(trial.id) for trial in job.missing(latest))
        for file in filter(Path.is_file, (grid, *checkpoints)):
            archive.add(file, str(file.relative_to(folder.root)))
        if links := launchers_links(job):
            archive.add(links, str(there.links))
        if job.environment:
            archive.add(folder.lock(job.environment.lock), str(there.lock(job.environment.lock)))
        for trial in inherited(job, latest):
            archive.add(folder.trial(trial), str(there.trial(trial)))
        for package in ENGINE_PACKAGES:
            for file in package.rglob("*.py"):
                archive.add(file, f"code/{file.relative_to(package.parent)}")
        for name, text in scripts.items():
            member, content = tarfile.TarInfo(name), text.encode()
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))


def listing_command(start: str, python: Sequence[str]) -> list[str]:
    """A shell script and its arguments, which list the folders whose paths start so."""
    return [_LIST, start, Path(__file__).with_name("list_sweeps.py").read_text(), *python]


def parse_listing(output: str) -> list[RemoteSweep]:
    lines = (line for line in output.splitlines() if line.startswith('{"path"'))  # Not warnings.
    return [msgspec.convert(json.loads(line), RemoteSweep) for line in lines]
