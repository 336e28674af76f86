"""Warnings of a condition that is found again and again, given only as often as is useful."""

import logging
import time
from collections.abc import Iterable

_log = logging.getLogger(__name__)

_REPEAT_SECONDS = 60


class Warnings:
    """Gives each warning once."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def give(self, messages: Iterable[str]) -> None:
        for message in messages:
            if message not in self._given:
                self._given.add(message)
                _log.warning("%s", message)


class DiskWarning:
    """Warns while a disk is full. A notice could not, since the journal is on that disk."""

    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._warned_at: float | None = None

    def update(self, is_full: bool) -> None:
        now = time.monotonic()
        if is_full and (self._warned_at is None or now > self._warned_at + _REPEAT_SECONDS):
            _log.warning("The disk of %s is full. Results wait until you make room.", self._owner)
            self._warned_at = now
        elif not is_full and self._warned_at is not None:
            _log.info("The disk of %s has room again.", self._owner)
            self._warned_at = None
