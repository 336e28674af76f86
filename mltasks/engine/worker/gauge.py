"""The Ray actor that measures, on one node, the workers of a trial that has the whole cluster."""

import contextlib
import threading
import time
from typing import NamedTuple

import psutil

from mltasks.record import Usage

# Ray keeps no account of a worker that has ended, so up to this much of each one's life is missed.
_SAMPLE_SECONDS = 0.2


class _Counters(NamedTuple):
    cpu: float = 0
    read: int = 0
    written: int = 0


class Gauge:
    def __init__(self, folder: str) -> None:
        """The workers are those on this node whose working folder has `folder` in its path."""
        self._folder = folder
        self._raylet = psutil.Process(psutil.Process().ppid())
        self._lock = threading.Lock()
        self._latest: dict[psutil.Process, _Counters] = {}
        self._peak = 0
        self._sample()
        self._before, self._peak = dict(self._latest), 0  # Detached actors of earlier trials.
        threading.Thread(target=self._keep_sampling, daemon=True).start()

    def read(self) -> Usage:
        with self._lock:
            self._sample()
            now, before = (
                _Counters(*map(sum, zip(*counters.values(), strict=True)))
                for counters in (self._latest, self._before)
            )
        return Usage(
            now.cpu - before.cpu,
            self._peak / 2**20,
            now.read - before.read,
            now.written - before.written,
        )

    def _keep_sampling(self) -> None:
        while True:
            time.sleep(_SAMPLE_SECONDS)
            with self._lock:
                self._sample()

    def _sample(self) -> None:
        memory = 0
        for worker in self._raylet.children():
            with contextlib.suppress(psutil.Error), worker.oneshot():
                if worker in self._latest or self._folder in worker.cwd():
                    self._latest[worker] = _counters(worker)
                    memory += worker.memory_info().rss
        self._peak = max(self._peak, memory)


def _counters(process: psutil.Process) -> _Counters:
    cpu = sum(process.cpu_times()[:4])
    if not psutil.LINUX:
        return _Counters(cpu)
    io = process.io_counters()
    return _Counters(cpu, io.read_chars, io.write_chars)
