"""`send.py BUILD ADDRESS PORT`: hand a build to one other node, where fetch.sh receives it.

Prints what the receiver needs, then listens in the background until someone gives the ticket.
"""

import fcntl
import hmac
import json
import os
import secrets
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

WAIT_SECONDS = 900  # With few forks, Ansible starts many senders before the first receiver.
STALL_SECONDS = 120
BYTECODE_ALLOWANCE = 1.25  # The manifest leaves it out.


def main(build: Path, address: str, port: int) -> None:
    lock = take_over(build.parents[1] / f"run/send-{port}.pid")
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        server = socket.create_server((address, port), family=family)
    except OSError as error:
        sys.exit(f"Cannot listen on {address}, port {port}: {error.strerror}")
    sizes = (int(line.split()[0]) for line in (build / "manifest").read_bytes().splitlines())
    ticket = secrets.token_hex(16)
    offer = {
        "ticket": ticket,
        "checksum": (build / "checksum").read_text().strip(),
        "megabytes": int(sum(sizes) * BYTECODE_ALLOWANCE) >> 20,
    }
    if sender := os.fork():
        print(sender, file=lock, flush=True)
        print(json.dumps(offer))  # noqa: T201
        return
    os.setsid()
    os.closerange(0, 3)
    send_once(server, build / "pack", ticket.encode())


def take_over(pid_file: Path) -> TextIO:
    """Lock the port's file, after ending the sender that an interrupted `up` left holding it."""
    lock = pid_file.open("a")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        with suppress(ValueError, ProcessLookupError):
            os.kill(int(pid_file.read_text()), signal.SIGKILL)
        fcntl.flock(lock, fcntl.LOCK_EX)
    lock.truncate(0)
    return lock


def send_once(server: socket.socket, pack: Path, ticket: bytes) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    server.settimeout(STALL_SECONDS)
    while time.monotonic() < deadline:
        with suppress(OSError), server.accept()[0] as client:
            client.settimeout(5)
            if hmac.compare_digest(client.makefile("rb").read(len(ticket)), ticket):
                server.close()
                client.settimeout(STALL_SECONDS)
                with suppress(OSError), pack.open("rb") as file:
                    client.sendfile(file)
                return


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
