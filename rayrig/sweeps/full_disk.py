"""Saying that a disk is full. This cannot go through the journal, which is on that disk."""

import logging
import sqlite3
import time
from collections.abc import Callable

from mltasks.engine.disk import Disk
from mltasks.engine.folder import SweepFolder
from mltasks.engine.worker.runner.accounting import is_disk_full

_log = logging.getLogger(__name__)

_REPEAT_SECONDS = 60
_RETRY_SECONDS = 2


class DiskWarning:
    """Warns when a disk fills and again while it is full, and says when it has room."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._warned_at: float | None = None

    def update(self, is_full: bool) -> None:
        now = time.monotonic()
        if is_full and (self._warned_at is None or now > self._warned_at + _REPEAT_SECONDS):
            _log.warning("The disk of %s is full. Results wait until you make room.", self._place)
            self._warned_at = now
        elif not is_full and self._warned_at is not None:
            _log.info("The disk of %s has room again.", self._place)
            self._warned_at = None


class RunFolderDisk:
    """The disk of the run folder, while a launcher follows a job."""

    def __init__(self, folder: SweepFolder) -> None:
        self._disk = Disk(folder.private)
        self._warning = DiskWarning(f"the run folder {folder.root}")

    def look(self) -> None:
        self._warning.update(self._disk.is_full())

    def when_there_is_room(self, work: Callable[[], None]) -> None:
        """Do the work again for as long as a full disk is what stops it."""
        while True:
            try:
                return work()
            except (OSError, sqlite3.OperationalError) as error:
                code = getattr(error, "sqlite_errorcode", None)
                if not (is_disk_full(error) or code == sqlite3.SQLITE_FULL or self._disk.is_full()):
                    raise
            self._warning.update(True)
            time.sleep(_RETRY_SECONDS)
            while self._disk.is_full():
                self._warning.update(True)
                time.sleep(_RETRY_SECONDS)
