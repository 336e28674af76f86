"""Finding and ending rayrig's own processes, and no others."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .prefix import Prefix

# Inherited by all that a service starts, so its orphans can be found.
SERVICE_VARIABLE = "RAYRIG_SERVICE"
GRACE_SECONDS = 3

_STATE, _PARENT, _START_TIME = 0, 1, 19  # Fields of /proc/PID/stat, counted after the name.


def identity(pid: int) -> str | None:
    """Tells a live process from any other that has had its number. None if it has ended."""
    fields = _stat(pid)
    if not fields or fields[_STATE] == "Z":
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot} {fields[_START_TIME]}"


def end_service(prefix: Prefix, name: str) -> None:
    """End a service and all that it started."""
    marks = {os.fsencode(f"RAYRIG_PREFIX={prefix.root}"), os.fsencode(f"{SERVICE_VARIABLE}={name}")}
    for _ in range(2):  # Again for those that were born meanwhile.
        end(*_find(marks))


def end(*pids: int) -> None:
    """End processes, gently at first."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        for pid in filter(identity, pids):
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(identity, pids)) and time.monotonic() < deadline:
            time.sleep(0.05)


def _find(marks: set[bytes]) -> Iterator[int]:
    spared = set(_lineage(os.getpid()))
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or is another user's.
            environment = set((process / "environ").read_bytes().split(b"\0"))
            if marks <= environment and int(process.name) not in spared:
                yield int(process.name)


def _lineage(pid: int) -> Iterator[int]:
    while fields := _stat(pid):
        yield pid
        pid = int(fields[_PARENT])


def _stat(pid: int) -> list[str]:
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return []
