"""A process for each trial, forked from the one that has imported the trainer."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import gc
import io
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .accounting import has_live_children
from .random_state import RandomState, has_unseeded_numpy_generator, replaced

_THREADS, _DESCRIPTORS = Path("/proc/self/task"), Path("/proc/self/fd")
_HARMLESS_THREADS = {"jemalloc_bg_thd"}  # Arrow's allocator, which handles forks itself.
_HARMLESS_FILES = {"/dev/null", "/dev/random", "/dev/urandom"}
_WRITERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
EXIT_SECONDS = 10  # For a trial's threads and exit handlers.
_TERM_SECONDS = 1  # For the processes that it leaves, before they are killed.
_LIBC = ctypes.CDLL(None)


class Forker:
    """Gives each trial the state that importing the trainer in a new process would give it."""

    def __init__(self) -> None:
        self._open_before = _open_files()
        self._generators = RandomState()
        self._has_exit_handler = False

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """Note what the import does that cannot be seen afterwards."""
        register, project = atexit.register, f"{Path.cwd()}/"

        def noting_register(*args: Any, **kwargs: Any) -> Any:
            self._has_exit_handler |= sys._getframe(1).f_code.co_filename.startswith(project)
            return register(*args, **kwargs)

        with replaced(atexit, "register", noting_register), self._generators.watching():
            yield

    def obstacle(self) -> str | None:
        """What the import has done that a fork would break, or that forks would share."""
        if not _THREADS.exists():
            return "this system cannot fork safely"
        if has_live_children():
            return "importing it starts a process"
        for name in sorted(_open_files() - self._open_before - _HARMLESS_FILES):
            if name.startswith("/dev/nvidia"):
                return "importing it starts CUDA"
            return f"importing it leaves {Path(name).name.partition(':')[0]} open"
        # Some libraries, such as OpenBLAS, end their threads at a fork and start them when needed.
        if _has_threads():
            _fork_and_wait(lambda: None)
        if _has_threads():
            return "importing it starts threads"
        if self._has_exit_handler:
            return "importing it registers an exit handler"
        if has_unseeded_numpy_generator():
            return "importing it makes a NumPy generator without a seed"
        gc.freeze()  # Or a child's collector would touch, and so copy, every page.
        return None

    def run(self, trial: Callable[[], None]) -> tuple[int, int]:
        """Returns the child's exit status and its peak memory in bytes."""

        def in_child() -> None:
            atexit._clear()  # Libraries' handlers would tidy up what later trials still need.
            self._generators.set_up()
            trial()

        ended = _fork_and_wait(in_child)
        _end_children()
        return ended


def exit_cleanly() -> bool:
    """Do what Python does at its exit. False if threads or exit handlers took too long."""
    is_in_time = True

    def give_up(*_: object) -> None:
        nonlocal is_in_time
        is_in_time = False
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, EXIT_SECONDS, 1)
    # The private functions that multiprocessing also calls at the end of a forked process.
    with contextlib.suppress(TimeoutError):
        if threading := sys.modules.get("threading"):
            threading._shutdown()
    atexit._run_exitfuncs()
    signal.setitimer(signal.ITIMER_REAL, 0)
    for each in gc.get_objects():
        if type(each) in _WRITERS:
            with contextlib.suppress(OSError, ValueError):
                each.flush()
    _LIBC.fflush(None)
    return is_in_time


def _fork_and_wait(work: Callable[[], None]) -> tuple[int, int]:
    if not (pid := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    _, status, usage = os.wait4(pid, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024


def _end_children() -> None:
    """All that a trial left running become ours in turn, since we adopt orphans."""
    patient_until = time.monotonic() + _TERM_SECONDS
    with contextlib.suppress(OSError):  # Then the slot ends them, together with this process.
        while has_live_children() and (late := time.monotonic() - patient_until) < _TERM_SECONDS:
            for pid in (_THREADS / str(os.getpid()) / "children").read_text().split():
                os.kill(int(pid), signal.SIGKILL if late > 0 else signal.SIGTERM)
            time.sleep(0.005)


def _open_files() -> set[str]:
    names = set()
    for descriptor in _DESCRIPTORS.glob("*"):
        with contextlib.suppress(OSError):  # The listing's own.
            names.add(str(descriptor.readlink()))
    return names


def _has_threads() -> bool:
    names = set()
    for thread in _THREADS.iterdir():
        with contextlib.suppress(OSError):
            if thread.name != str(os.getpid()):
                names.add((thread / "comm").read_text().strip())
    return bool(names - _HARMLESS_THREADS)
