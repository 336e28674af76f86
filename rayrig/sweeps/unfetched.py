"""Which of the results on a backend are in no run folder here, and which folder is to get them."""

import itertools
import logging
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.record import Attempt
from provision.backends import SlurmOrRay
from provision.cluster import Cluster
from provision.converge.health import UnfetchedSweep
from provision.errors import NodeError
from rayrig.backends import backend_for
from rayrig.backends.base import Backend
from rayrig.backends.remote_folder import RemoteSweep
from rayrig.backends.ssh import SshBackend
from rayrig.owner import is_own
from rayrig_common.errors import InputError

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FetchTarget:
    """Where a remote sweep is fetched to."""

    folder: SweepFolder
    missing: int  # Results that no folder here has.
    is_waiting: bool  # Whether the folder has the job already, and has not seen its end.


def unfetched_on_head(cluster: Cluster) -> list[UnfetchedSweep]:
    command = shlex.join(["rayrig", "fetch", "-i", str(cluster.inventory.path)])
    return [
        UnfetchedSweep(
            sweep.home,
            found.missing,
            sweep.path,
            str(found.folder.root),
            command,
            _other_owner(sweep),
        )
        for sweep, found in _with_missing(SshBackend(cluster))
    ]


def unfetched_at(described: SlurmOrRay) -> list[UnfetchedSweep]:
    """Slurm and a running Ray give results only to the run folder, wherever that is by now."""
    listed = []
    for sweep, found in _with_missing(backend_for(described)):
        into = sweep.home if found.is_waiting else None
        command = into and shlex.join(["rayrig", "report", into])
        listed.append(
            UnfetchedSweep(
                sweep.home, found.missing, sweep.path, into, command, _other_owner(sweep)
            )
        )
    return listed


def _with_missing(backend: Backend) -> Iterator[tuple[RemoteSweep, FetchTarget]]:
    try:
        sweeps = backend.remote_sweeps()
    except NodeError as error:
        _log.warning("There may be results that are not fetched. %s", error)
        return
    for sweep in sweeps:
        if sweep.error:
            _log.warning("The sweep in %s cannot be read: %s.", sweep.path, sweep.error)
        elif _other_owner(sweep) and not sweep.has_ended:
            continue  # Its owner may well be following it.
        elif sweep.results and (found := target_of(sweep)).missing:
            yield sweep, found


def _other_owner(sweep: RemoteSweep) -> str | None:
    return None if is_own(sweep.owner_id) else sweep.owner


def target_of(sweep: RemoteSweep) -> FetchTarget:
    """Its run folder if that still waits for it, or else a folder of its own."""
    home, missing = SweepFolder(Path(sweep.home)), sweep.results
    for folder in itertools.chain([home], _new_folders(sweep)):
        job, has_ended, results = _contents(folder)
        missing -= results
        if job == sweep.id and not has_ended:
            return FetchTarget(folder, len(missing), is_waiting=True)
        if folder is not home and job is None:  # It is free, or a fetch into it was cut short.
            break
    return FetchTarget(folder, len(missing), is_waiting=False)


def half_rebuilt(folder: SweepFolder) -> str | None:
    """The id of the folder's sweep, if making the folder from a head's was cut short."""
    if not (folder.rebuild_mark.exists() and folder.journal.exists()):
        return None
    with Journal(folder) as journal:
        job, marked = next(journal.all(Job), None), folder.rebuild_mark.read_text()
    return marked if job is None or job.id == marked else None


def _new_folders(sweep: RemoteSweep) -> Iterator[SweepFolder]:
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
            has_ended = journal.job_state().ending is not None and not half_rebuilt(folder)
            return job.id if job else None, has_ended, results
    except (InputError, OSError):
        return ("unreadable" if os.path.lexists(folder.journal) else None), False, set()
