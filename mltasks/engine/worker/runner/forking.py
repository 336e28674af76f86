"""A process for each trial, forked from the one that has imported the trainer."""

import atexit
import contextlib
import ctypes
import gc
import io
import os
import random
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .accounting import has_live_children

_THREADS, _DESCRIPTORS = Path("/proc/self/task"), Path("/proc/self/fd")
_HARMLESS_THREADS = {"jemalloc_bg_thd"}  # Arrow's allocator, which handles forks itself.
_HARMLESS_FILES = {"/dev/null", "/dev/random", "/dev/urandom"}
_WRITERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_EXIT_SECONDS = 10  # For a trial's exit handlers.
_TERM_SECONDS = 1  # For the processes that it leaves, before they are killed.
_LIBC = ctypes.CDLL(None)


class Forker:
    """Gives each trial the state that importing the trainer in a new process would give it."""

    def __init__(self) -> None:
        self._open_before = _open_files()
        self._random_state: tuple[Any, ...] | None = None

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """Python seeds `random` anew in a forked child, which would undo the trainer's own seed."""
        seed, seeded = random.seed, False

        def noting_seed(a: Any = None, version: int = 2) -> None:
            nonlocal seeded
            seeded = a is not None
            seed(a, version)

        random.seed = noting_seed
        try:
            yield
        finally:
            random.seed = seed
        self._random_state = random.getstate() if seeded else None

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
        if _has_unseeded_generator():
            return "it makes a random generator without a seed"
        gc.freeze()  # Or a child's collector would touch, and so copy, every page.
        return None

    def run(self, trial: Callable[[], None]) -> tuple[int, int]:
        """Returns the child's exit status and its peak memory in bytes."""

        def in_child() -> None:
            atexit._clear()  # Those of the import tidy up what later trials still need.
            self._set_generators()
            trial()
            exit_cleanly()

        ended = _fork_and_wait(in_child)
        _end_children()
        return ended

    def _set_generators(self) -> None:
        """Those that the import has not seeded must differ between trials."""
        if self._random_state:
            random.setstate(self._random_state)
        numpy = sys.modules.get("numpy.random")
        if numpy and _is_unseeded(numpy.mtrand._rand._bit_generator):
            numpy.seed()
        torch = sys.modules.get("torch")
        if torch and torch.initial_seed() >= 2**32:  # The system's seeds are wider than people's.
            torch.default_generator.seed()


def exit_cleanly() -> None:
    """Do what Python does at its exit for a trial's files, without waiting for its threads."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_EXIT_SECONDS)
    atexit._run_exitfuncs()
    for each in gc.get_objects():
        if type(each) in _WRITERS:
            with contextlib.suppress(OSError, ValueError):
                each.flush()
    _LIBC.fflush(None)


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


def _has_unseeded_generator() -> bool:
    """Whether a module in the working folder holds one of NumPy's, which forks would repeat."""
    if not (numpy := sys.modules.get("numpy.random")):
        return False
    here = f"{Path.cwd()}/"
    spaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    return any(
        type(value) in (numpy.Generator, numpy.RandomState) and _is_unseeded(value._bit_generator)
        for space in spaces
        if str(space.get("__file__")).startswith(here)
        for value in space.values()
    )


def _is_unseeded(bit_generator: Any) -> bool:
    """NumPy takes 128 bits from the system where it is given no seed."""
    entropy = getattr(bit_generator._seed_seq, "entropy", None)
    return isinstance(entropy, int) and entropy >= 2**64
