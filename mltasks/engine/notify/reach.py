"""Which services this machine cannot connect to. Nothing is sent to them.

It is also a script for a head, which is given `endpoints.json` and prints the answer.
"""

import json
import socket
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.request import getproxies

Endpoint = tuple[str, int]  # Host and port.

_SECONDS = 3


def unreached(endpoints: Sequence[Endpoint | None]) -> list[int]:
    """Their places in the list. What a proxy lets through cannot be told without sending."""
    if getproxies().keys() & {"http", "https", "all"}:
        return []
    silent = {place: endpoint for place, endpoint in enumerate(endpoints) if endpoint}

    def connect(place: int, endpoint: Endpoint) -> None:
        with suppress(OSError, UnicodeError), socket.create_connection(endpoint, _SECONDS):
            del silent[place]

    # Threads, since looking up a name has no time limit.
    threads = [threading.Thread(target=connect, args=each, daemon=True) for each in silent.items()]
    for thread in threads:
        thread.start()
    end = time.monotonic() + _SECONDS
    for thread in threads:
        thread.join(max(0, end - time.monotonic()))
    return list(silent)


if __name__ == "__main__":
    sys.stdout.write(f"{unreached(json.loads(Path('endpoints.json').read_text()))}\n")
