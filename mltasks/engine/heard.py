"""When a backend last sent something to a run folder, for those who cannot see the stream."""

import time
from contextlib import suppress
from typing import NamedTuple

import msgspec

from mltasks.engine.folder import SweepFolder
from rayrig_common.files import atomic_write

_NAME = "heard"
_PAUSE_SECONDS = 1


class Heard(NamedTuple):
    time: float
    clock_ahead: float  # The backend's clock minus this machine's, at least.


def last_heard(folder: SweepFolder) -> Heard | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder.private / _NAME).read_bytes(), type=Heard)
    return None


class HeardWriter:
    def __init__(self, folder: SweepFolder) -> None:
        self._file, self._due = folder.private / _NAME, 0.0
        self._ahead: float | None = None

    def note(self, clock: float | None) -> None:
        """Something has come, perhaps with the reading of the backend's clock."""
        if clock is not None:
            ahead = clock - time.time()
            self._ahead = ahead if self._ahead is None else max(ahead, self._ahead)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _PAUSE_SECONDS
            with suppress(OSError), atomic_write(self._file) as draft:
                draft.write_bytes(msgspec.json.encode(Heard(time.time(), self._ahead or 0)))
