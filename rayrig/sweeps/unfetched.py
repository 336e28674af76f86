"""Which of the results on a head are in no run folder here, and which folder is to get them."""

import itertools
import json
import logging
import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import msgspec

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.record import Attempt
from provision.backends import SlurmOrRay
from provision.cluster import Cluster
from provision.converge.health import LOOK_SECONDS, UnfetchedSweep
from provision.errors import NodeError
from provision.ray_jobs import remote_commands
from provision.ray_jobs.api import JobsApi
from provision.shell import Shell
from provision.slurm.cluster import SlurmCluster
from provision.slurm.login_node import LoginNode
from provision.slurm.software import python_on
from rayrig_common.errors import InputError

_log = logging.getLogger(__name__)

_SCRIPT = Path(__file__).with_name("list_sweeps.py")
# Given the start of the folders' paths, the script and a Python, which an empty head may lack.
_LIST = """start=$1 script=$2
shift 2
for code in "$start"*/code; do
    [ ! -e "$code" ] || exec "$@" -I -c "$script" "$start"*/
done"""


@dataclass(frozen=True)
class HeldSweep:
    """A sweep's folder on the head."""

    path: str
    id: str = ""
    home: str = ""  # Its run folder, where it was started.
    is_running: bool = False
    has_ended: bool = False
    results: frozenset[tuple[str, float]] = frozenset()  # Each one's trial, and when it finished.
    error: str | None = None  # Why its journal cannot be read.


@dataclass(frozen=True)
class Target:
    """Where a held sweep is fetched to."""

    folder: SweepFolder
    missing: int  # Results that no folder here has.
    is_waiting: bool  # Whether the folder has the job already, and has not seen its end.


def held_sweeps(cluster: Cluster) -> list[HeldSweep]:
    """Raises NodeError."""
    head = cluster.connect(cluster.inventory.head)
    return _held_in(head, head.prefix, [f"{head.prefix}/bin/in-env", "python"])


def unfetched_on_head(cluster: Cluster) -> list[UnfetchedSweep]:
    command = shlex.join(["rayrig", "fetch", "-i", str(cluster.inventory.path)])
    return [
        UnfetchedSweep(sweep.home, found.missing, sweep.path, str(found.folder.root), command)
        for sweep, found in _with_missing(partial(held_sweeps, cluster))
    ]


def unfetched_at(place: SlurmOrRay) -> list[UnfetchedSweep]:
    """Slurm and a running Ray give results only to the run folder, wherever that is by now."""
    listed = []
    for sweep, found in _with_missing(partial(_held_at, place)):
        into = sweep.home if found.is_waiting else None
        command = into and shlex.join(["rayrig", "report", into])
        listed.append(UnfetchedSweep(sweep.home, found.missing, sweep.path, into, command))
    return listed


def _with_missing(held: Callable[[], list[HeldSweep]]) -> Iterator[tuple[HeldSweep, Target]]:
    try:
        sweeps = held()
    except NodeError as error:
        _log.warning("There may be results that are not fetched. %s", error)
        return
    for sweep in sweeps:
        if sweep.error:
            _log.warning("The sweep in %s cannot be read: %s.", sweep.path, sweep.error)
        elif sweep.results and (found := target_of(sweep)).missing:
            yield sweep, found


def _held_at(place: SlurmOrRay) -> list[HeldSweep]:
    if isinstance(place, SlurmCluster):
        login = LoginNode(place)
        return _held_in(login.shell, login.folder, python_on(login))
    start = f"{place.folder.rstrip('/')}/rayrig-"
    return _parse(remote_commands.run(JobsApi(place), _LIST, start, _SCRIPT.read_text(), "python"))


def _held_in(shell: Shell, prefix: PurePosixPath, python: list[str]) -> list[HeldSweep]:
    command = ["sh", "-c", _LIST, "sh", f"{prefix}/sweeps/", _SCRIPT.read_text(), *python]
    return _parse(shell.run(command, timeout=LOOK_SECONDS).decode(errors="replace"))


def _parse(output: str) -> list[HeldSweep]:
    lines = (line for line in output.splitlines() if line.startswith('{"path"'))  # Ray adds others.
    return [msgspec.convert(json.loads(line), HeldSweep) for line in lines]


def target_of(sweep: HeldSweep) -> Target:
    """Its run folder if that still waits for it, or else a folder of its own."""
    home, missing = SweepFolder(Path(sweep.home)), sweep.results
    for folder in itertools.chain([home], _new_folders(sweep)):
        job, has_ended, results = _contents(folder)
        missing -= results
        if job == sweep.id and not has_ended:
            return Target(folder, len(missing), is_waiting=True)
        if folder is not home and job is None:  # It is free, or a fetch into it was cut short.
            break
    return Target(folder, len(missing), is_waiting=False)


def _new_folders(sweep: HeldSweep) -> Iterator[SweepFolder]:
    home = Path(sweep.home)
    is_usable = os.access(home.parent, os.W_OK | os.X_OK)
    parent, name = home.parent if is_usable else Path("runs").resolve(), f"{home.name}-{sweep.id}"
    yield SweepFolder(parent / name)
    yield from (SweepFolder(parent / f"{name}-{number}") for number in itertools.count(2))


def _contents(folder: SweepFolder) -> tuple[str | None, bool, set[tuple[str, float | None]]]:
    """Its job's id, whether that has ended, and its results."""
    try:
        with Journal(folder) as journal:
            job = next(journal.all(Job), None)
            results = {(each.trial, each.finished) for each in journal.all(Attempt)}
            return job.id if job else None, journal.pulse().ending is not None, results
    except (InputError, OSError):
        return ("unreadable" if os.path.lexists(folder.journal) else None), False, set()
