"""Fetching all that a head holds, whatever has become of the run folders."""

import logging
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mltasks.engine import feed
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal, read_record
from mltasks.engine.shipment import write_archive
from provision.cluster import Cluster
from rayrig.backends import lasting_name, ssh_backend
from rayrig.backends.base import Backend, JobGoneError
from rayrig.backends.remote_folder import RemoteSweep
from rayrig.secret_arguments import keep_command_lines_out
from rayrig.sweeps.follow import collect_and_release
from rayrig.sweeps.outputs import write_outputs
from rayrig.sweeps.run_folder import FolderBusyError, explaining_write_errors, launcher_lock
from rayrig.sweeps.s3 import Mirror, mirrored
from rayrig.sweeps.unfetched import target_of
from rayrig_common.errors import RayrigError
from rayrig_common.files import atomic_write
from rayrig_common.messages import counted

_log = logging.getLogger(__name__)

_STOP_SECONDS = 120  # For a sweep to stop, and again for its own launcher to finish.


def fetch_all(cluster: Cluster) -> list[Path]:
    """Gives the folders that got results. Running sweeps go on."""
    head = ssh_backend(cluster)
    return _fetch_each(head, cluster.inventory.path, head.remote_sweeps(), is_last=False)


def stop_and_fetch_all(cluster: Cluster) -> list[Path]:
    """As `fetch_all`, for a head that is to be destroyed. If the fetch fails, nothing stops."""
    head = ssh_backend(cluster)
    if not (sweeps := head.remote_sweeps()):
        return []
    inventory = cluster.inventory.path
    folders = _fetch_each(head, inventory, sweeps, is_last=False)
    for sweep in (sweep for sweep in sweeps if sweep.is_running and not sweep.has_ended):
        _log.warning("Stopping the sweep of %s.", sweep.home)
        with suppress(JobGoneError):
            head.control(sweep.id, SweepFolder(Path(sweep.home)), "stop")
    deadline = time.monotonic() + _STOP_SECONDS
    while running := [sweep for sweep in head.remote_sweeps() if sweep.is_running]:
        if time.monotonic() > deadline:
            raise RayrigError(f"The sweep of {running[0].home} does not stop. Is the disk full?")
        time.sleep(0.5)
    folders += _fetch_each(head, inventory, head.remote_sweeps(), is_last=True)
    return list(dict.fromkeys(folders))


def _fetch_each(
    head: Backend, inventory: Path, sweeps: Iterable[RemoteSweep], *, is_last: bool
) -> list[Path]:
    """One that fails does not keep the others from being fetched."""
    folders: list[Path] = []
    problems = []
    for sweep in sweeps:
        try:
            folders += filter(None, [_fetch(head, inventory, sweep, is_last)])
        except RayrigError as error:
            problems.append(f"The sweep of {sweep.home or sweep.path} cannot be fetched. {error}")
    if problems:
        raise RayrigError("\n".join(problems))
    return folders


def _fetch(head: Backend, inventory: Path, sweep: RemoteSweep, is_last: bool) -> Path | None:
    if sweep.error:
        raise RayrigError(f"Its journal on {head.name}: {sweep.error}.")
    found = target_of(sweep)
    if not (found.missing or found.is_waiting):
        return None
    folder = found.folder
    try:
        with (
            mirrored(Mirror.of(folder.root)),
            launcher_lock(folder, wait=_STOP_SECONDS if is_last else 0),
            explaining_write_errors(folder),
        ):
            # The folder's own launcher may have done it meanwhile.
            if (found := target_of(sweep)).folder != folder:
                return None
            fill(folder, head, inventory, sweep, is_last=is_last)
    except FolderBusyError:
        if is_last:
            raise
        _log.info("Another rayrig is fetching into %s.", folder.root)
        return None
    if not found.missing:
        return None
    _log.warning("Fetched %s into %s.", counted(found.missing, "result"), folder.root)
    if folder.root != Path(sweep.home):
        _log.warning("That is a new folder, since %s no longer holds the sweep.", sweep.home)
        tell_of_missing_files(folder)
    return folder.root


def tell_of_missing_files(folder: SweepFolder) -> None:
    """For a folder that was made anew."""
    results = (each for each in read_record(folder.root).latest().values() if each.ending == "done")
    if bare := sum(not folder.trial(result.trial).exists() for result in results):
        _log.warning(
            "It has the metrics of %s from earlier launches, but the head never had their files.",
            counted(bare, "trial"),
        )


def fill(
    folder: SweepFolder,
    head: Backend,
    inventory: str | Path,
    sweep: RemoteSweep,
    *,
    is_last: bool = False,
) -> None:
    """Fetch a sweep into its run folder, or into a new one. The caller holds the folder's lock.

    If this is cut short, another call does the rest.
    """
    if not folder.journal.exists():
        head.fetch_inputs(sweep.id, folder)
        with atomic_write(folder.rebuild_mark, durable=True) as draft:
            draft.write_text(sweep.id)
    with Journal(folder, create=True) as journal:
        extra = [feed.CHECKPOINTS] if is_last and not sweep.has_ended else []
        is_new = folder.rebuild_mark.exists() or next(journal.all(Job), None) is None
        head.receive(sweep.id, journal, lambda: None, "fetch", *extra)
        job = journal.job()
        if is_new:
            journal.relocate(str(folder.root), lasting_name(inventory))
            if job.notify or job.rules.variables:
                keep_command_lines_out(folder.root)
        _find_grid(folder, job)
        if folder.shipment(job.bundle).exists() and not folder.archive(job.bundle).exists():
            write_archive(folder, job.bundle)  # The head has only the parts.
        if is_last and journal.job_state().ending is None:
            journal.end(JobState(ending="stopped"), "its cluster was taken down")
        if journal.job_state().ending:
            collect_and_release(head, job, journal)
        else:
            (journal.unmark_unconfirmed if sweep.is_running else journal.mark_unconfirmed)()
            head.collect_traces(job, folder, None)
    write_outputs(folder)
    folder.rebuild_mark.unlink(missing_ok=True)


def _find_grid(folder: SweepFolder, job: Job) -> None:
    """An older rayrig did not send the grid to the head. The original does, if it is unchanged."""
    original = Path(job.plan.source.path)
    copy = folder.archive(job.bundle).with_name(original.name)
    with suppress(OSError):
        if not copy.exists() and original.stat().st_ctime < job.requested:
            shutil.copyfile(original, copy)
