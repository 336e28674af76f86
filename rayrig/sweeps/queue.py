"""`first` and `stop` for a sweep in the queue, whose run folder may be on another computer."""

import re
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from provision.converge.health import RunningSweep
from rayrig.backends import open_backend
from rayrig.backends.base import Backend
from rayrig.sweeps.s3 import journal_of
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted


def is_id(name: Path, inventory: Path | None) -> bool:
    """Whether it stands for a sweep's id, and not for a run folder."""
    is_word = len(name.parts) == 1 and not name.exists()
    return is_word and bool(inventory or re.fullmatch("[0-9a-f]{12}", str(name)))


def go_first(name: Path, inventory: Path | None) -> RunningSweep:
    """Put a sweep at the front, so that it gets the slots as the others' trials end."""
    backend, sweep = _by_id(str(name), inventory) if is_id(name, inventory) else _by_folder(name)
    backend.enqueue(sweep.id, SweepFolder(Path(sweep.folder)), first=True)
    return sweep


def stop_by_id(name: Path, inventory: Path | None) -> RunningSweep:
    """Its results stay on the backend, for its run folder to fetch."""
    backend, sweep = _by_id(str(name), inventory)
    backend.stop_by_id(sweep.id, SweepFolder(Path(sweep.folder)))
    return sweep


def _by_id(job_id: str, inventory: Path | None) -> tuple[Backend, RunningSweep]:
    backend = open_backend(inventory)
    sweeps = backend.queue()
    for sweep in (each for each in sweeps if each.id == job_id):
        return backend, sweep
    known = "".join(f"\n  {each.id}  {each}" for each in sweeps)
    raise InputError(
        f"{quoted(job_id)} is neither a run folder nor the id of a sweep on {backend.name}. "
        + (f"Its queue has:{known}" if known else "Its queue is empty.")
    )


def _by_folder(path: Path) -> tuple[Backend, RunningSweep]:
    with journal_of(path) as here, Journal(SweepFolder(here)) as journal:
        job = journal.job()
    backend = open_backend(job.inventory)
    for sweep in (each for each in backend.queue() if each.id == job.id):
        return backend, sweep
    raise InputError(f"The sweep in {path} is neither running nor waiting in a queue.")
