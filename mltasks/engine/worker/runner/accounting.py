"""What this process and its children have used. Exact for trials of any length, on Linux."""

import contextlib
import ctypes
import errno
import os
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
_PEAK = Path("/proc/self/clear_refs")
_IO = Path("/proc/self/io")
_STATUS = Path("/proc/self/status")


def adopt_orphans() -> None:
    """Make daemons that descendants start our children, so that they can be found and ended."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def volunteer_for_oom_killer() -> None:
    """When memory runs out, the kernel should end a trial rather than Ray or sshd."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def has_live_children() -> bool:
    """Also collects the dead ones, which adds what they used to our own totals."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


class Meter:
    """Measures from its creation until `read`."""

    def __init__(self) -> None:
        with contextlib.suppress(OSError):
            _PEAK.write_bytes(b"5")  # Resets the high-water mark of a warm process.
        self._totals = totals()
        self._children_peak = _peak(resource.RUSAGE_CHILDREN)

    def read(self) -> dict[str, object]:
        after = totals()
        cpu, read, written = (now - then for now, then in zip(after, self._totals))
        own_peak = _fields(_STATUS).get(b"VmHWM:", 0) * 1024 or _peak(resource.RUSAGE_SELF)
        # The children's mark cannot be reset, so it is this trial's only if it has risen.
        children_peak = _peak(resource.RUSAGE_CHILDREN)
        peak = max(own_peak, children_peak if children_peak > self._children_peak else 0)
        return {"cpu": cpu, "read": read, "written": written, "peak": peak, "totals": after}


class WarmupClock:
    """Adds up the time and the CPU time of some blocks. One inside another counts once."""

    def __init__(self) -> None:
        self.seconds = self.cpu_seconds = 0.0
        self._is_running = False

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        if self._is_running:
            yield
            return
        self._is_running, began, cpu = True, time.monotonic(), totals()[0]
        try:
            yield
        finally:
            self.seconds += time.monotonic() - began
            self.cpu_seconds += totals()[0] - cpu
            self._is_running = False


def totals() -> tuple[float, int, int]:
    """The CPU time and the bytes read and written, since this process began."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    io = _fields(_IO)
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return cpu, io.get(b"rchar:", 0), io.get(b"wchar:", 0)


def _peak(who: int) -> int:
    return resource.getrusage(who).ru_maxrss * _MAXRSS_BYTES


def _fields(path: Path) -> dict[bytes, int]:
    try:
        lines = [line.split() for line in path.read_bytes().splitlines()]
    except OSError:
        return {}
    return {words[0]: int(words[1]) for words in lines if words[1:] and words[1].isdigit()}
