"""`send.py BUILD ADDRESS PORT RECEIVERS`: hand a pack to other nodes, where fetch.sh receives it.

The pack comes on standard input, and is sent on as it grows. Prints what the receivers need, then
listens in the background until that many have had all of it.
"""

import fcntl
import hashlib
import hmac
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

WAIT_SECONDS = 900  # With few forks, Ansible starts many senders before the first receiver.
STALL_SECONDS = 120
CHUNK_BYTES = 1 << 20
BYTECODE_ALLOWANCE = 1.25  # The manifest leaves it out.


class Pack:
    """Standard input, kept in a file so that each receiver reads at its own pace."""

    def __init__(self, folder: Path, key: bytes) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - it lasts until the exit
        self._size, self._is_whole, self._grown = 0, False, threading.Condition()
        self.signature = hashlib.blake2b(key)

    def fill(self) -> None:
        try:
            while chunk := sys.stdin.buffer.read(CHUNK_BYTES):
                self.signature.update(chunk)
                written = os.pwrite(self._file.fileno(), chunk, self._size)  # Sending seeks.
                with self._grown:
                    self._size += written
                    self._grown.notify_all()
        finally:
            with self._grown:
                self._is_whole = True
                self._grown.notify_all()

    def send_to(self, client: socket.socket) -> None:
        sent = 0
        while size := self._bytes_after(sent):
            sent += client.sendfile(self._file, sent, size)

    def _bytes_after(self, offset: int) -> int:
        with self._grown:
            self._grown.wait_for(lambda: self._size > offset or self._is_whole)
            return self._size - offset


class Sender:
    def __init__(self, folder: Path, receivers: int) -> None:
        self.ticket, self.key = secrets.token_hex(16), secrets.token_hex(32)
        self.zstd = Path("zstd.tar").read_bytes()
        self._pack = Pack(folder, self.key.encode())
        self._receivers, self._served = receivers, list[socket.socket]()
        self._last_active = time.monotonic()

    def serve(self, server: socket.socket) -> None:
        threading.Thread(target=self._pack.fill).start()
        server.settimeout(0.2)
        while len(self._served) < self._receivers and not self._is_forgotten():
            with suppress(OSError):
                threading.Thread(target=self._answer, args=[server.accept()[0]]).start()

    def _is_forgotten(self) -> bool:
        return threading.active_count() == 1 and time.monotonic() > self._last_active + WAIT_SECONDS

    def _answer(self, client: socket.socket) -> None:
        with suppress(OSError), client:
            client.settimeout(5)
            ticket, _, part = client.makefile("rb").readline(100).strip().partition(b" ")
            if not hmac.compare_digest(ticket, self.ticket.encode()):
                return
            client.settimeout(STALL_SECONDS)
            if part == b"zstd":
                client.sendall(self.zstd)
            elif part == b"build":
                self._pack.send_to(client)
            else:
                client.sendall(self._pack.signature.hexdigest().encode())
                self._served.append(client)
            self._last_active = time.monotonic()


def main(build: Path, address: str, port: int, receivers: int) -> None:
    lock = take_over(build.parents[1] / f"run/send-{port}.pid")
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        server = socket.create_server((address, port), family=family)
    except OSError as error:
        sys.exit(f"Cannot listen on {address}, port {port}: {error.strerror}")
    sender = Sender(build.parent, receivers)
    if child := os.fork():
        print(child, file=lock, flush=True)
        sizes = (int(line.split()[0]) for line in (build / "manifest").read_bytes().splitlines())
        offer = {
            "ticket": sender.ticket,
            "key": sender.key,
            "zstd_signature": hashlib.blake2b(sender.key.encode() + sender.zstd).hexdigest(),
            "megabytes": int(sum(sizes) * BYTECODE_ALLOWANCE) >> 20,
        }
        sys.stdout.writelines(f"{name}={value}\n" for name, value in offer.items())
        return
    os.setsid()
    log = os.open(build.parents[1] / "logs/send.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    for stream in (sys.stdout, sys.stderr):  # SSH would wait for them to close.
        os.dup2(log, stream.fileno())
    sender.serve(server)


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


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
