"""Chores that are repeated while something else goes on."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_log = logging.getLogger(__name__)

_BUSY_SHARE = 0.03  # Of the time, at most: trials may share the cores.


@contextmanager
def every(seconds: float, chore: Callable[[], None], *, at_once: bool = False) -> Iterator[None]:
    """Repeat a chore in the background. Errors are passed over: do it once more afterwards."""
    over = threading.Event()

    def repeat() -> None:
        pause = 0 if at_once else seconds
        while not over.wait(pause):
            started = _cpu_seconds()
            try:
                chore()
            except Exception:
                _log.debug("A periodic update failed", exc_info=True)
            pause = max(seconds, (_cpu_seconds() - started) / _BUSY_SHARE)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _cpu_seconds() -> float:
    """Of this thread, and of the programs that it has run."""
    times = os.times()
    return time.thread_time() + times.children_user + times.children_system
