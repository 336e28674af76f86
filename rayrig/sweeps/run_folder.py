"""Writing to a run folder: its locks, and a disk that is full."""

import errno
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout
from tenacity import Retrying, retry_if_exception

from mltasks.engine.disk import Disk
from mltasks.engine.folder import SweepFolder
from mltasks.engine.worker.runner.accounting import is_disk_full
from rayrig.backends.warnings import DiskWarning
from rayrig_common.errors import InputError, RayrigError

_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)
_RETRY_SECONDS = 2
_WATCHER_SECONDS = 120  # For a watcher to fetch the end of a sweep, and write its outputs.


class FolderBusyError(InputError):
    """Another launcher holds the folder."""


class AccessEndedError(Exception):
    """A watcher must stop writing to the folder."""


@contextmanager
def launcher_lock(folder: SweepFolder, wait: float = 1) -> Iterator[None]:
    """One launcher at a time writes to a run folder. The kernel frees the lock if it is killed."""
    lock = FileLock(folder.private / "launcher.lock")
    try:
        folder.private.mkdir(parents=True, exist_ok=True)
        with _writing_lock(folder):  # A watcher that has the launcher's lock soon gives it back.
            pass
        lock.acquire(wait)
        with _writing_lock(folder):
            (mark := folder.private / "last-launcher").touch()
            os.utime(mark, ns=(time.time_ns(),) * 2)
    except Timeout:
        lock.release()
        raise FolderBusyError(
            f"Another rayrig is running the sweep in {folder.root}. Watch it with `rayrig attach`, "
            "end it with `rayrig stop`, or choose another folder with --out."
        ) from None
    except OSError as error:
        lock.release()
        raise InputError(
            f"{folder.root} cannot be used as a run folder: {error.strerror}. "
            "Choose a folder that you can write to."
        ) from None
    try:
        yield
    finally:
        lock.release()


class WriteAccess:
    """A watcher's right to write to a run folder. It ends when a launcher takes the folder."""

    def __init__(self, folder: SweepFolder) -> None:
        """Raises FolderBusyError if a launcher has it now."""
        self._file, self._lock = folder.private / "last-launcher", _writing_lock(folder)
        with self._lock, launcher_lock(folder, wait=0):
            self._began = self._file.stat().st_mtime_ns

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A launcher that comes waits for this block. Raises AccessEndedError if one has come."""
        with self._lock:
            self.check()
            yield

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """A break within `writing`."""
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()
        self.check()

    def check(self) -> None:
        if not self._file.exists() or self._file.stat().st_mtime_ns != self._began:
            raise AccessEndedError


def _writing_lock(folder: SweepFolder) -> BaseFileLock:
    """A thread that has it may take it again."""
    return FileLock(folder.private / "writing.lock", _WATCHER_SECONDS, is_singleton=True)


def is_followed(folder: SweepFolder) -> bool:
    try:
        with launcher_lock(folder, wait=0):
            return False
    except FolderBusyError:
        return True


def wait_until_unfollowed(folder: SweepFolder) -> None:
    """For a job that has ended, whose launcher is writing the outputs."""
    with launcher_lock(folder, wait=_WATCHER_SECONDS):
        pass


class RunFolderDisk:
    """The disk of the run folder, while a launcher follows a job."""

    def __init__(self, folder: SweepFolder) -> None:
        self._disk = Disk(folder.private)
        self._warning = DiskWarning(f"the run folder {folder.root}")

    def look(self) -> None:
        self._warning.update(self._disk.is_full())

    def when_there_is_room(self, work: Callable[[], None]) -> None:
        """Do the work again for as long as a full disk is what stops it."""
        Retrying(retry=retry_if_exception(self._is_for_lack_of_room), sleep=self._wait)(work)

    def _is_for_lack_of_room(self, error: BaseException) -> bool:
        if not isinstance(error, OSError | sqlite3.OperationalError):
            return False
        code = getattr(error, "sqlite_errorcode", None)
        return is_disk_full(error) or code == sqlite3.SQLITE_FULL or self._disk.is_full()

    def _wait(self, _: float) -> None:
        while True:
            self._warning.update(True)
            time.sleep(_RETRY_SECONDS)
            if not self._disk.is_full():
                return


@contextmanager
def explaining_write_errors(folder: SweepFolder) -> Iterator[None]:
    """Turn a full or read-only disk's error into advice."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        if isinstance(error, OSError) and error.errno not in _UNWRITABLE:
            raise
        raise RayrigError(
            f"The run folder {folder.root} cannot be written: {error}. No finished trial is lost: "
            "make room, and run the same command again."
        ) from None
