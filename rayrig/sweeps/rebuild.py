"""`attach -i`: make a lost run folder anew from the backend, or say where its node list is now."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from rayrig.backends import lasting_name, open_backend
from rayrig.backends.base import Backend
from rayrig.backends.remote_folder import RemoteSweep
from rayrig.owner import is_own
from rayrig.sweeps.fetch import fill, tell_of_missing_files
from rayrig.sweeps.run_folder import explaining_write_errors, launcher_lock
from rayrig.sweeps.s3 import Mirror, is_run_folder, mirrored, run_folder
from rayrig.sweeps.unfetched import half_rebuilt, target_of
from rayrig_common.errors import InputError
from rayrig_common.messages import counted, quoted

_log = logging.getLogger(__name__)


@contextmanager
def found_folder(path: Path, inventory: str | Path | None, sweep_id: str | None) -> Iterator[Path]:
    """As `run_folder`. Given a backend, it need not exist."""
    if inventory is None:
        if sweep_id is not None:
            raise InputError("--id chooses among the sweeps that a head holds. Name it with -i.")
        if not is_run_folder(path):
            raise InputError(
                f"{path} is not a run folder. Name the folder that `rayrig sweep` wrote. If that "
                "is lost, add -i with the sweep's cluster to rebuild it from the head."
            )
        with run_folder(path) as here:
            if half_rebuilt(SweepFolder(here)):
                raise InputError(
                    f"The rebuilding of {path} was cut short. To finish it, add -i with the "
                    "sweep's cluster."
                )
            yield here
        return
    backend, mirror = open_backend(inventory), Mirror.of(path)
    folder = mirror.folder if mirror else SweepFolder(path.resolve())
    with mirrored(mirror):
        with explaining_write_errors(folder):
            if begun := half_rebuilt(folder):
                _refuse_another(folder, begun, sweep_id)
                _finish(backend, inventory, folder, begun)
            elif job := _job_in(folder):
                _refuse_another(folder, job.id, sweep_id)
                _follow_at(backend, inventory, job, folder)
            else:
                _rebuild(backend, inventory, folder, sweep_id)
        yield folder.root


def _job_in(folder: SweepFolder) -> Job | None:
    """A launch that was cut short may have left a journal without one."""
    if not folder.journal.exists():
        return None
    with Journal(folder) as journal:
        return next(journal.all(Job), None)


def _refuse_another(folder: SweepFolder, held: str, sweep_id: str | None) -> None:
    if sweep_id not in (None, held):
        raise InputError(f"{folder.root} holds another sweep. Name a new folder for this one.")


def _follow_at(backend: Backend, inventory: str | Path, job: Job, folder: SweepFolder) -> None:
    with Journal(folder) as journal:
        if journal.job_state().ending or job.inventory == lasting_name(inventory):
            return
        if job.id not in {sweep.id for sweep in backend.remote_sweeps()}:
            raise InputError(
                f"The sweep in {folder.root} was started on {job.inventory or 'this machine'}, and "
                f"{backend.name} does not hold it. Leave -i out, or name a new folder."
            )
        journal.relocate(str(folder.root), lasting_name(inventory))


def _rebuild(
    backend: Backend, inventory: str | Path, folder: SweepFolder, sweep_id: str | None
) -> None:
    _refuse_other_files(folder)
    sweep = _choose(backend.remote_sweeps(), backend.name, folder, sweep_id)
    _log.warning("Rebuilding the run folder %s from %s.", sweep.home, backend.name)
    with launcher_lock(folder):
        fill(folder, backend, inventory, sweep)
    tell_of_missing_files(folder)


def _finish(backend: Backend, inventory: str | Path, folder: SweepFolder, sweep_id: str) -> None:
    with Journal(folder) as journal:
        has_ended = journal.job_state().ending is not None
    if has_ended and sweep_id not in {sweep.id for sweep in backend.remote_sweeps()}:
        folder.rebuild_mark.unlink()  # All had come, and the head's copy was deleted.
    else:
        _rebuild(backend, inventory, folder, sweep_id)


def _refuse_other_files(folder: SweepFolder) -> None:
    if folder.private.is_dir() or not folder.root.exists():  # It is what is left of a run folder.
        return
    if not folder.root.is_dir() or any(folder.root.iterdir()):
        raise InputError(
            f"{folder.root} is not a run folder, and is not empty. Name a new folder to rebuild "
            "the sweep in."
        )


def _choose(
    held: Sequence[RemoteSweep], head: str, folder: SweepFolder, sweep_id: str | None
) -> RemoteSweep:
    """By its id, its folder's path or name, or else the only one that this computer has started."""
    for sweep in (sweep for sweep in held if sweep.error):
        _log.warning("The sweep in %s cannot be read: %s.", sweep.path, sweep.error)
    if not (sweeps := [sweep for sweep in held if not sweep.error]):
        raise InputError(
            f"{head} holds no sweep to rebuild {folder.root} from. A sweep is deleted there once "
            "it has ended and its results are fetched."
        )
    if sweep_id is not None:
        for sweep in (sweep for sweep in sweeps if sweep.id == sweep_id):
            return sweep
        raise InputError(f"{head} holds no sweep {quoted(sweep_id)}. {_choices(sweeps)}")
    same_path = [sweep for sweep in sweeps if Path(sweep.home) == folder.root]
    same_name = [sweep for sweep in sweeps if Path(sweep.home).name == folder.root.name]
    alike = same_path or same_name  # Other people's folders may have the same path.
    if not (found := [sweep for sweep in alike or sweeps if is_own(sweep.owner_id)] or alike):
        raise InputError(
            f"{head} holds no sweep of this computer, and none whose folder was named "
            f"{quoted(folder.root.name)}. {_choices(sweeps)}"
        )
    sweep, *others = found
    if others:
        raise InputError(f"{head} holds {counted(len(sweeps), 'sweep')}. {_choices(sweeps)}")
    # At its end the head deletes it, and its own folder would then never get the results.
    if (own := target_of(sweep)).is_waiting:
        raise InputError(
            f"The sweep on {head} still has its run folder. Follow it with `rayrig attach "
            f"{shlex.quote(str(own.folder.root))}`, or add --id {sweep.id} to take it over here."
        )
    return sweep


def _choices(sweeps: Sequence[RemoteSweep]) -> str:
    lines = (
        f"  --id {sweep.id}  {sweep.home}{sweep.owner and f' ({sweep.owner})'}: "
        f"{'ended' if sweep.has_ended else 'not ended'}, "
        f"{counted(len(sweep.results), 'result')}"
        for sweep in sweeps
    )
    return "\n".join(["Add one of these:", *lines])
