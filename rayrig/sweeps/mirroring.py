"""Keeping the bucket up to date while a command works on a run folder in S3."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.scratch import scratch_folder
from mltasks.storage.address import address_of
from mltasks.storage.bucket import Bucket, OutageError
from rayrig.periodic import every
from rayrig.sweeps.mirror import JOURNAL, Mirror
from rayrig_common.errors import InputError, RayrigError

_log = logging.getLogger(__name__)

_PUSH_SECONDS = 5
_TRACE_SECONDS = 300  # A trace is sent whole each time that it has grown.
_PATIENCE_SECONDS = 600


def is_run_folder(path: Path) -> bool:
    mirror = Mirror.of(path)
    return mirror.holds_run() if mirror else SweepFolder(path).journal.is_file()


@contextmanager
def journal_of(path: Path) -> Iterator[Path]:
    """A folder with a run's journal. This only reads, so it takes no run away from its machine."""
    if (address := address_of(path)) is None:
        yield path
        return
    with scratch_folder() as scratch:
        Bucket(address.bucket).download(address / JOURNAL, scratch / JOURNAL)
        yield scratch


@contextmanager
def run_folder(path: Path) -> Iterator[Path]:
    """The folder on this machine in which to work on a run that exists."""
    mirror = Mirror.of(path)
    if mirror and not mirror.holds_run():
        raise InputError(f"{mirror.address} is not a run folder. Name the --out of a sweep.")
    with mirrored(mirror):
        yield mirror.folder.root if mirror else path


@contextmanager
def mirrored(mirror: Mirror | None) -> Iterator[None]:
    """An outage stops no trial. What the bucket has missed is sent when it is back."""
    if mirror is None:
        yield
        return
    if aside := mirror.take_on():
        _log.warning("%s has changed since. What it lacks is kept in %s.", mirror.address, aside)
    try:
        with every(_PUSH_SECONDS, _pusher(mirror)):
            yield
    finally:
        _push_the_rest(mirror)


def _pusher(mirror: Mirror) -> Callable[[], None]:
    traced_at, is_failing = time.monotonic(), False

    def push() -> None:
        nonlocal traced_at, is_failing
        traces = time.monotonic() > traced_at + _TRACE_SECONDS
        try:
            mirror.push(traces=traces)
        except InputError as error:
            if not is_failing:
                _log.warning("%s\nThe sweep goes on, and keeps its results here.", error)
            is_failing = True
        else:
            traced_at, is_failing = time.monotonic() if traces else traced_at, False

    return push


def _push_the_rest(mirror: Mirror) -> None:
    deadline, has_waited = time.monotonic() + _PATIENCE_SECONDS, False
    while True:
        try:
            mirror.push()
        except InputError as error:
            later = f"Nothing is lost: `rayrig report {mirror.address}` sends the rest."
            if not isinstance(error, OutageError):
                raise RayrigError(str(error)) from None
            if time.monotonic() > deadline:
                raise RayrigError(f"{error}\n{later}") from None
            if not has_waited:
                _log.warning("Waiting for %s to answer; Ctrl-C gives up. %s", mirror.address, later)
            has_waited = True
            time.sleep(_PUSH_SECONDS)
        else:
            if mirror.folder.journal.exists():
                _log.info("%s is up to date.", mirror.address)
            return
