"""Spans of time, and measuring how far a node's clock is off."""

import time
from dataclasses import dataclass

from monitoring.host import Host, MonitorError

_ATTEMPTS = 3
_PRECISE_SECONDS = 0.25
_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Span:
    """A stretch of time in Unix seconds."""

    since: float
    until: float | None = None  # None is up to the newest sample.

    def shifted(self, seconds: float) -> "Span":
        return Span(self.since + seconds, None if self.until is None else self.until + seconds)


def clock_offset(host: Host) -> float:
    """Seconds by which the host's clock is ahead of this machine's.

    As in NTP, the reading is taken to fall in the middle of its round trip, and the quickest trip
    wins: the first may include a whole SSH login.
    """
    readings: list[tuple[float, float]] = []
    for _ in range(_ATTEMPTS):
        asked = time.time()
        answer = host.run(["date", "+%s.%N"], timeout=_TIMEOUT_SECONDS)
        trip = time.time() - asked
        try:
            readings.append((trip, float(answer) - (asked + trip / 2)))
        except ValueError:
            raise MonitorError(f"`date` gave {answer[:40]!r}, which is not a time.") from None
        if trip < _PRECISE_SECONDS:
            break
    return min(readings)[1]


def round_skew(measured: float, previous: int) -> int:
    """Round to whole seconds, like the samples' times. Jitter around x.5 must not change it."""
    return previous if abs(measured - previous) < 0.75 else round(measured)
