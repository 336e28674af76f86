"""Time and memory of one call, in a process of its own."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # How far the process grew at its peak.

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(action: Callable[[], object], repeats: int) -> Cost:
    """The quickest of some runs. Each is forked, so imports are paid for and nothing is cached."""
    context = multiprocessing.get_context("fork")
    costs: list[Cost] = []
    for _ in range(repeats):
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=_run, args=(action, sender))
        process.start()
        sender.close()
        costs.append(receiver.recv())
        process.join()
    return min(costs, key=lambda cost: cost.seconds)


def _run(action: Callable[[], object], sender: Connection) -> None:
    before = psutil.Process().memory_info().rss
    start = time.perf_counter()
    action()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB.
    sender.send(Cost(seconds, (peak - before) / 1e6))
