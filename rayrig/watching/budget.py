"""Keep repeated work within a share of the CPU. static/live.js does the same for drawing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_MOST_SAVED_SECONDS = 2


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
