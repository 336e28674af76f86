"""One launcher at a time writes to a run folder. The kernel frees the lock if it is killed."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from mltasks.engine.folder import SweepFolder
from rayrig_common.errors import InputError


class FolderBusyError(InputError):
    """Another launcher holds the folder."""


@contextmanager
def exclusively(folder: SweepFolder, wait: float = 1) -> Iterator[None]:
    lock = FileLock(folder.private / "launcher.lock")
    try:
        folder.private.mkdir(parents=True, exist_ok=True)
        lock.acquire(wait)
    except Timeout:
        raise FolderBusyError(
            f"Another rayrig is running the sweep in {folder.root}. Watch it with `rayrig attach`, "
            "end it with `rayrig stop`, or choose another folder with --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"{folder.root} cannot be used as a run folder: {error.strerror}. "
            "Choose a folder that you can write to."
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_followed(folder: SweepFolder) -> bool:
    try:
        with exclusively(folder, wait=0):
            return False
    except FolderBusyError:
        return True
