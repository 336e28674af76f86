"""Whether a disk is full. Writing is the test, since free space does not show a quota."""

import tempfile
import time
from pathlib import Path

from mltasks.engine.worker.runner.accounting import is_disk_full

_PROBE_BYTES = 64 << 10
_PROBE_SECONDS = 2


class Disk:
    """The disk that holds a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_full, self._probe_at = False, time.monotonic()

    def is_full(self) -> bool:
        """As of a moment ago, so it may be asked often."""
        if time.monotonic() >= self._probe_at:
            self._is_full, self._probe_at = self._probe(), time.monotonic() + _PROBE_SECONDS
        return self._is_full

    def _probe(self) -> bool:
        try:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                file.write(bytes(_PROBE_BYTES))
        except OSError as error:
            return is_disk_full(error)
        return False
