"""Run a script on each node and exchange bytes with it, until it ends, stalls or is interrupted."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import paramiko

from provision.cluster import Cluster, Remote
from provision.errors import NodeError, UnreachableError
from provision.ssh.connection import NodeConnection
from provision.ssh.remote import READ_COMMAND, START_OF_OUTPUT, command_line

CHUNK_BYTES = 1 << 16
STALL_SECONDS = 60
_NO_STATUS = -1  # paramiko's exit status of a command whose connection was lost.

OnBytes = Callable[[int], None]


@dataclass(frozen=True)
class CopyResult:
    """What was copied to or from one node. `error` names the node, the cause and the fix."""

    name: str
    path: str | None = None  # Of the copy.
    files: int = 0
    bytes: int = 0
    error: str | None = None


class Stream:
    """The standard input and output of a script on a node, as a file object."""

    def __init__(self, name: str, on_bytes: OnBytes) -> None:
        self.name = name
        self.last_moved = time.monotonic()
        self._on_bytes = on_bytes
        self._errors = bytearray()

    def start(self, channel: paramiko.Channel, argv: list[str]) -> None:
        self._channel = channel
        channel.exec_command(READ_COMMAND)
        # Unread errors would use up the channel's window, and stop its output.
        self._collector = threading.Thread(target=self._collect_errors, daemon=True)
        self._collector.start()
        channel.sendall(command_line(argv))
        seen = b""
        while seen != START_OF_OUTPUT and (byte := channel.recv(1)):
            seen = (seen + byte)[-len(START_OF_OUTPUT) :]

    def read(self, size: int = CHUNK_BYTES) -> bytes:
        data = self._channel.recv(size)
        self._count(len(data))
        return data

    def write(self, data: bytes) -> int:
        """Raises BrokenPipeError if the script has ended. `finish` then says why."""
        try:
            self._channel.sendall(data)
        except (OSError, EOFError):
            raise BrokenPipeError from None
        self._count(len(data))
        return len(data)

    def finish(self) -> tuple[int, bytes, list[str]]:
        """Wait for the script's end. Gives its status, the rest of its output, and its errors."""
        with suppress(OSError, EOFError):
            self._channel.shutdown_write()
        output = b"".join(iter(self.read, b""))
        status = self._channel.recv_exit_status()
        if status == _NO_STATUS:
            raise _lost(self.name)
        self._collector.join()
        return status, output, self._errors.decode(errors="replace").splitlines()

    def _count(self, size: int) -> None:
        self.last_moved = time.monotonic()
        self._on_bytes(size)

    def _collect_errors(self) -> None:
        with suppress(OSError, EOFError):
            while data := self._channel.recv_stderr(CHUNK_BYTES):
                self._errors += data


def copy_on_each(
    cluster: Cluster, argv: list[str], copy: Callable[[Stream], CopyResult], on_bytes: OnBytes
) -> list[CopyResult]:
    """Start `argv` on all nodes at once, and let `copy` talk to it. In the node list's order."""
    interrupted = threading.Event()

    def work(remote: Remote) -> CopyResult:
        with NodeConnection(remote) as connection:
            connection.open()
            stream = Stream(remote.node.name, on_bytes)
            with _closed_on_stall(connection, stream, interrupted):
                try:
                    stream.start(connection.create_session(), argv)
                    return copy(stream)
                except (paramiko.SSHException, EOFError, OSError):
                    raise _lost(stream.name) from None

    return [
        CopyResult(name, error=str(result)) if isinstance(result, NodeError) else result
        for name, result in cluster.on_each(work, on_interrupt=interrupted.set).items()
    ]


@contextmanager
def _closed_on_stall(
    connection: NodeConnection, stream: Stream, interrupted: threading.Event
) -> Iterator[None]:
    """paramiko waits for a node that lost its power until TCP gives up, after a quarter hour."""
    done, transport = threading.Event(), connection.transport

    def watch() -> None:
        while not done.wait(0.2):
            if interrupted.is_set() or time.monotonic() - stream.last_moved > STALL_SECONDS:
                with suppress(OSError):
                    transport.sock.shutdown(socket.SHUT_RDWR)
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def path_on_node(path: str) -> str:
    """For a script that starts in the home folder. The result cannot be taken for an option."""
    if path == "~" or path.startswith("~/"):
        return f".{path[1:]}"
    return path if path.startswith("/") else f"./{path}"


def _lost(name: str) -> UnreachableError:
    return UnreachableError(
        f"{name}: the connection was lost, or nothing moved for {STALL_SECONDS} s. "
        "Check that the node is on, and copy again."
    )
