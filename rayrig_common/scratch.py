"""Temporary folders that the next process clears if the one that made them was killed.

Beside each folder lies a file that its process keeps locked. The kernel frees the lock however
the process ends, so a file that can be locked marks a folder that nobody uses.
"""

import fcntl
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "rayrig-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty, private folder with a short name, in `parent` or else in the system's own."""
    parent = parent or Path(tempfile.gettempdir())
    _clear_abandoned(parent)
    descriptor, lock = _new_lock(parent)
    try:
        _folder_of(lock).mkdir(0o700)
        yield _folder_of(lock)
    finally:
        _remove(lock)
        os.close(descriptor)


def _suffix() -> str:
    """On a shared disk, another machine's locks may not be seen here."""
    return f".{socket.gethostname()}.scratch"


def _folder_of(lock: Path) -> Path:
    return lock.with_name(lock.name.partition(".")[0])


def _new_lock(parent: Path) -> tuple[int, Path]:
    while True:
        descriptor, name = tempfile.mkstemp(_suffix(), _PREFIX, parent)
        with suppress(OSError):  # On a disk that has no locks, nothing is cleared either.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if (lock := Path(name)).exists():  # Or it was cleared just before it was locked.
            return descriptor, lock
        os.close(descriptor)


def _clear_abandoned(parent: Path) -> None:
    suffix = _suffix()
    with suppress(OSError):
        for name in os.listdir(parent):  # noqa: PTH208  A Path for each entry of /tmp is slow.
            if name.startswith(_PREFIX) and name.endswith(suffix):
                _clear_if_abandoned(parent / name)


def _clear_if_abandoned(lock: Path) -> None:
    with suppress(OSError):
        if lock.lstat().st_uid == os.geteuid():
            with lock.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove(lock)


def _remove(lock: Path) -> None:
    """The lock goes last, so that a removal which fails or is cut short is taken up again."""
    folder = _folder_of(lock)
    with suppress(OSError):
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            _make_writable(folder)
            shutil.rmtree(folder)
        lock.unlink()


def _make_writable(folder: Path) -> None:
    if folder.is_dir() and not folder.is_symlink():
        folder.chmod(0o700)
        for inner in folder.iterdir():
            _make_writable(inner)
