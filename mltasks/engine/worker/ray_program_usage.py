"""Measures the CPU, memory and I/O of a Ray program's workers, with an actor on each node."""

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

import psutil
import ray
from ray.exceptions import RayError

from mltasks.engine.remote import remote_actor
from mltasks.engine.worker.process import Counters, counters_of
from mltasks.engine.worker.ray_program import on_each_node
from mltasks.record import Attempt, Usage

# Ray keeps no account of a worker that has ended, so up to this much of each one's life is missed.
_SAMPLE_SECONDS = 0.2
_ANSWER_SECONDS = 60


class UsageMeter:
    def __init__(self, folder: str) -> None:
        """The workers are those on this node whose working folder has `folder` in its path."""
        self._folder = folder
        self._raylet = psutil.Process(psutil.Process().ppid())
        self._lock = threading.Lock()
        self._latest: dict[psutil.Process, Counters] = {}
        self._peak = 0
        self._sample()
        self._before, self._peak = dict(self._latest), 0  # Detached actors of earlier trials.
        threading.Thread(target=self._keep_sampling, daemon=True).start()

    def read(self) -> Usage:
        with self._lock:
            self._sample()
            now, before = (
                Counters(*map(sum, zip(*counters.values(), strict=True)))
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
                    self._latest[worker] = counters_of(worker)
                    memory += worker.memory_info().rss
        self._peak = max(self._peak, memory)


_UsageMeter = remote_actor(UsageMeter, num_cpus=0)


class WorkerUsage:
    """Measures the program's workers on every node. They end when this is dropped."""

    def __init__(self, job: str) -> None:
        self._meters = [
            meter.remote(f"/sweeps/work/{job}/") for _, meter in on_each_node(_UsageMeter)
        ]
        list(self._readings())  # Their own start must be over before the program's.

    def complete(self, attempt: Attempt) -> Attempt:
        """With the workers' usage added to the driver's, and the rate of its `items`."""
        metrics, items = attempt.metrics, attempt.metrics.get("items")
        if isinstance(items, int | float) and attempt.finished:
            metrics = {"throughput": items / (attempt.finished - attempt.started), **metrics}
        usage = attempt.usage and _total(attempt.usage, list(self._readings()))
        return replace(attempt, metrics=metrics, usage=usage)

    def _readings(self) -> Iterator[Usage]:
        for call in [meter.read.remote() for meter in self._meters]:
            with contextlib.suppress(RayError):  # The program may well outlive a node.
                yield ray.get(call, timeout=_ANSWER_SECONDS)


def _total(driver: Usage, nodes: list[Usage]) -> Usage:
    parts = [driver, *nodes]
    return replace(
        driver,
        cpu_seconds=round(sum(part.cpu_seconds for part in parts), 4),
        peak_memory_mb=round(sum(part.peak_memory_mb for part in parts), 1),
        read_bytes=sum(part.read_bytes for part in parts),
        written_bytes=sum(part.written_bytes for part in parts),
    )
