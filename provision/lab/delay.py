"""Relay frames with a delay between two new TAP interfaces, for kernels with or without netem.

Run as a script: delay.py ROUND_TRIP_MS NAME NAME. It reports on descriptor 3 when both exist.
"""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque
from contextlib import suppress

TUNSETIFF = 0x400454CA
IFF_TAP, IFF_NO_PI = 0x0002, 0x1000
LARGEST_FRAME = 1 << 17


def open_tap(name: str) -> int:
    descriptor = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(descriptor, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return descriptor


def relay(near: int, far: int, seconds: float) -> None:
    in_flight: deque[tuple[float, int, bytes]] = deque()
    while True:
        timeout = max(0.0, in_flight[0][0] - time.monotonic()) if in_flight else None
        for source in select.select([near, far], [], [], timeout)[0]:
            target = far if source == near else near
            in_flight.append((time.monotonic() + seconds, target, os.read(source, LARGEST_FRAME)))
        while in_flight and in_flight[0][0] <= time.monotonic():
            _, target, frame = in_flight.popleft()
            with suppress(OSError):  # An interface that is down loses the frame, as a cable does.
                os.write(target, frame)


if __name__ == "__main__":
    round_trip_ms, *names = sys.argv[1:]
    near, far = map(open_tap, names)
    os.write(3, b"\n")
    relay(near, far, float(round_trip_ms) / 2000)
