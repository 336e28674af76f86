"""Processes that outlive the command which started them, and are found again by a file."""

import os
import select
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from provision.lab import host

# The process writes its own record, so none can exist without one, whenever we are interrupted.
_RECORD_AND_RUN = """
read -r boot < /proc/sys/kernel/random/boot_id
read -r stat < /proc/self/stat
echo "$boot $stat" > "$0"
exec "$@"
"""
_DETACH = ("setsid", "--fork", "sh", "-c", 'exec "$@" 3>&1 1>&2', "sh")
_START_TIME = 19  # Among the fields of /proc/PID/stat that follow the program's name.


@dataclass(frozen=True)
class Daemon:
    folder: Path
    name: str

    @property
    def pid(self) -> int | None:
        """Its process id while it runs. A later process with the same id is not mistaken for it."""
        try:
            boot, pid, recorded = self._record.read_text().split(maxsplit=2)
            current = _fields(Path(f"/proc/{pid}/stat").read_text())
        except (OSError, ValueError):
            return None
        same_boot = boot == Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        same_process = same_boot and current[_START_TIME] == _fields(recorded)[_START_TIME]
        return int(pid) if same_process and current[0] != "Z" else None

    @property
    def started(self) -> float | None:
        """When, in Unix seconds. None unless it runs."""
        return self._record.stat().st_mtime if self.pid else None

    def start(self, argv: Sequence[str | Path], *, namespaces: Sequence[str] = ()) -> None:
        """Start it in new namespaces, and wait until it says that it is ready on descriptor 3."""
        log = self.folder / f"{self.name}.log"
        recorded = ("sh", "-c", _RECORD_AND_RUN, self._record, *argv)
        with log.open("w") as log_file:
            launcher = subprocess.Popen(
                [*_DETACH, "unshare", *namespaces, *recorded],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log_file,
                cwd=self.folder,
                env={"PATH": host.SYSTEM_PATH},
                umask=0o022,
            )
        with launcher:
            assert launcher.stdout
            if not launcher.stdout.read(1):
                raise host.failure(f"start {self.name}", log.read_text())

    def kill(self) -> None:
        """End it at once, and return when it is gone."""
        if (pid := self.pid) is None:
            return
        with suppress(ProcessLookupError):
            handle = os.pidfd_open(pid)
            try:
                signal.pidfd_send_signal(handle, signal.SIGKILL)
                select.select([handle], [], [])
            finally:
                os.close(handle)

    @property
    def _record(self) -> Path:
        return self.folder / f"{self.name}.pid"


def _fields(stat: str) -> list[str]:
    return stat.rpartition(")")[2].split()
