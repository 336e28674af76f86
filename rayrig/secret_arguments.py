"""Keeps a secret in a command's arguments out of the traces of every sweep on this machine.

atop's raw logs hold all command lines, also those of other sweeps' launchers.
"""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_state_path

from monitoring.host import NO_RAW_LOGS


def announce_secret_arguments() -> None:
    """Of this process. Its lock tells for as long as it lives, and the file's time afterwards."""
    with suppress(OSError):  # A sweep's own folder is marked all the same.
        _file().parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(_file(), os.O_RDWR | os.O_CREAT, 0o600)
        os.utime(descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_SH)


def has_secret_arguments(since: float) -> bool:
    """Whether a process that has some is there now, or has started since this time."""
    # Without the first lock, two that ask at once would take each other for such a process.
    with suppress(OSError), FileLock(_file().with_suffix(".lock")), _file().open("r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return os.fstat(file.fileno()).st_mtime >= since
    return False


def keep_command_lines_out(folder: Path) -> None:
    """Of a run folder's traces, from now on."""
    (folder / "traces").mkdir(parents=True, exist_ok=True)
    (folder / "traces" / NO_RAW_LOGS).write_text(
        "atop's raw logs are not fetched: their command lines may hold a value of --env or "
        "--notify.\n"
    )


def _file() -> Path:
    return user_state_path("rayrig") / "secret-arguments"
