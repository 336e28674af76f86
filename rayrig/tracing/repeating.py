"""Collecting in the background while some work goes on."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

COLLECT_SECONDS = 30


@contextmanager
def repeating(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` every half minute until the block ends. What it raises is raised then."""
    ended = threading.Event()

    def loop() -> None:
        while not ended.wait(COLLECT_SECONDS):
            action()

    with ThreadPoolExecutor(1, thread_name_prefix="traces") as thread:
        outcome = thread.submit(loop)
        try:
            yield
        finally:
            ended.set()
        outcome.result()
