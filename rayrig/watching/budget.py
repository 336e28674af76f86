"""Keep repeated work within a share of the CPU. static/live.js does the same for drawing."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_MOST_SAVED_SECONDS = 2


@dataclass(frozen=True)
class Pace:
    pause: float  # Seconds between an open page's requests.
    # Shares of one core.
    page: float  # For making the page anew.
    curves: float  # For reading running trials' curves.
    drawing: float  # For the browser's scripts.


AT_EASE = Pace(1, 0.2, 0.1, 0.2)  # Where no trial of the sweep runs on this machine.


def beside_trials() -> Pace:
    """Under 2% of a busy machine: 1.2% in shares, and the rest for requests and for painting."""
    cores = os.cpu_count() or 1
    if os.getloadavg()[0] < cores - 1:  # A core is spare, so the trials lose nothing.
        return AT_EASE
    cores = min(cores, 25)
    return Pace(max(1, 4 / cores), 0.003 * cores, 0.001 * cores, 0.008 * cores)


class Budget:
    """CPU seconds, which are earned as time passes. Work may overdraw them, and must then wait."""

    def __init__(self) -> None:
        self.refill()

    def refill(self) -> None:
        self._seconds, self._counted_at = float(_MOST_SAVED_SECONDS), time.monotonic()

    def wait(self, share: float) -> float:
        """Seconds until there is some to spend, with that share of one core."""
        now = time.monotonic()
        self._seconds = min(self._seconds + (now - self._counted_at) * share, _MOST_SAVED_SECONDS)
        self._counted_at = now
        return max(0, -self._seconds / share)

    @contextmanager
    def spending(self) -> Iterator[None]:
        started = time.process_time()  # Not the thread's, since Arrow reads in threads of its own.
        try:
            yield
        finally:
            self._seconds -= time.process_time() - started
