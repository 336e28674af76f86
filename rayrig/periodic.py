"""Repeat a task in a background thread while a `with` block runs."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_log = logging.getLogger(__name__)

_BUSY_SHARE = 0.03  # The most of one core that a task may use, since trials may need the cores.


@contextmanager
def every(
    seconds: float,
    task: Callable[[], None],
    *,
    at_once: bool = False,
    prepare: Callable[[], object] = lambda: None,
) -> Iterator[None]:
    """Errors are only logged, so call the task once more after the block to see them.

    The thread first calls `prepare`, whose time does not lengthen the pauses.
    """
    over = threading.Event()

    def repeat() -> None:
        _try(prepare)
        pause = 0 if at_once else seconds
        while not over.wait(pause):
            started = _cpu_seconds()
            _try(task)
            pause = max(seconds, (_cpu_seconds() - started) / _BUSY_SHARE)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _try(task: Callable[[], object]) -> None:
    try:
        task()
    except Exception:
        _log.debug("A periodic update failed", exc_info=True)


def _cpu_seconds() -> float:
    """The CPU time of this thread and of finished child processes."""
    times = os.times()
    return time.thread_time() + times.children_user + times.children_system
