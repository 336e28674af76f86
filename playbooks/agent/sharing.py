"""Handing a bundle to one other node over the LAN. The other end needs only bash."""

import hmac
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from . import processes
from .prefix import AgentError, Prefix, Report

WAIT_SECONDS = 900  # With few forks, Ansible starts many senders before the first receiver.
STALL_SECONDS = 120
BYTECODE_ALLOWANCE = 1.25  # The manifest leaves it out.


def share(prefix: Prefix, *, bundle: str, address: str, port: int) -> Report:
    """Listen in the background until someone gives the ticket, and send them the bundle."""
    name = f"share-{port}"
    processes.end_service(prefix, name)
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        server = socket.create_server((address, port), family=family)
    except OSError as error:
        raise AgentError(f"Cannot listen on {address}, port {port}: {error.strerror}") from None
    folder, ticket = prefix.root / "bundles" / bundle, secrets.token_hex(16)
    # A new process, since only its first environment marks it as ours.
    with server:
        sender = subprocess.Popen(
            [sys.executable, "-m", __name__, folder / "pack"],
            env=os.environ | {processes.SERVICE_VARIABLE: name, "RAYRIG_TICKET": ticket},
            stdin=server.fileno(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    assert sender.stdout
    sender.stdout.read()  # This code lies in a temporary folder, so wait until it has been read.
    sizes = (int(line.split()[0]) for line in (folder / "manifest").read_bytes().splitlines())
    return {
        "ticket": ticket,
        "checksum": (folder / "checksum").read_text().strip(),
        "megabytes": int(sum(sizes) * BYTECODE_ALLOWANCE) >> 20,
    }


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
    os.close(1)
    send_once(socket.socket(fileno=0), Path(sys.argv[1]), os.environb[b"RAYRIG_TICKET"])
