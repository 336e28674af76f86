"""`rayrig try`: plan a grid, and run one of its trials here in the foreground."""

import fcntl
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from platformdirs import user_cache_path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.worker.downloads import Download
from mltasks.engine.worker.foreground import OUTPUT, run_in_foreground
from mltasks.ids import content_id
from mltasks.plan import Trial
from mltasks.record import Attempt
from mltasks.s3.finder import links_to
from rayrig.backends.local import LocalBackend
from rayrig.environments.building import with_environment
from rayrig.environments.locking import Locks
from rayrig.sweeps.request import Request, new_job
from rayrig_common.errors import InputError, RayrigError

_KEPT_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class TryResult:
    trial: Trial
    attempt: Attempt
    files: Path


def try_trial(request: Request, on_start: Callable[[Trial], None]) -> TryResult:
    """The first trial of the request's rows."""
    if SweepFolder(request.grid).journal.exists():
        raise InputError(f"{request.grid} is a run folder. Name the grid to try one of its rows.")
    # With these, planning accepts a W&B file's bayes and early_terminate, which one trial ignores.
    job = new_job(replace(request, out=Path(tempfile.gettempdir()), search=1, asha=True))
    plan = job.plan
    backend, trial = LocalBackend(), plan.trials[0]
    job = with_environment(backend.adapt(job), Locks(plan, None), backend)
    links = links_to(plan.stored)
    downloads = [Download(name, file, links[name]) for name, file in plan.stored.items()]
    try:
        with _folder_for(plan.source.path) as folder:
            on_start(trial)
            attempt = run_in_foreground(job, trial, folder, downloads, request.variables)
    except OSError as error:
        raise RayrigError(f"The trial cannot run in rayrig's cache: {error}") from None
    return TryResult(trial, attempt, folder / OUTPUT)


@contextmanager
def _folder_for(grid: str) -> Iterator[Path]:
    """The one that this grid had last time, unless another `try` is in it."""
    parent = user_cache_path("rayrig") / "try"
    parent.mkdir(0o700, parents=True, exist_ok=True)
    for number in itertools.count(1):
        with _locked(folder := parent / content_id([grid, number])) as is_ours:
            if is_ours:
                os.utime(folder)
                _drop_unused(parent)
                yield folder
                return


def _drop_unused(parent: Path) -> None:
    for folder in parent.iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                with _locked(folder) as is_ours:
                    if is_ours:
                        shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    folder.mkdir(exist_ok=True)
    descriptor, is_ours = os.open(folder, os.O_RDONLY), True
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        is_ours = False
    except OSError:
        pass  # Not every disk has locks.
    try:
        yield is_ours
    finally:
        os.close(descriptor)
