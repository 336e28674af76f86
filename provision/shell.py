"""Commands on one machine, be it this one or a node behind SSH."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from provision.errors import NodeError
from provision.ssh.failures import last_lines

Argv = Sequence[str | os.PathLike[str]]


class Shell(Protocol):
    def run(self, argv: Argv, *, stdin: bytes = b"", timeout: float | None = None) -> bytes:
        """Run a command to its end and return its output. Raises NodeError if it fails."""

    def popen(self, argv: Argv) -> subprocess.Popen[bytes]:
        """Start a command with three pipes."""

    def tunnel(self, port: int) -> AbstractContextManager[int]:
        """A port on this machine's loopback that leads to `port` on the other's."""


def finish(
    process: subprocess.Popen[bytes], name: str, stdin: bytes, timeout: float | None
) -> tuple[bytes, bytes]:
    """Its output and errors. However this ends, the process does not outlive it."""
    with process:
        try:
            return process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            raise NodeError(f"{name} took more than {timeout:g} s.") from None
        finally:
            process.kill()


class LocalShell:
    def run(self, argv: Argv, *, stdin: bytes = b"", timeout: float | None = None) -> bytes:
        process = self.popen(argv)
        stdout, stderr = finish(process, str(argv[0]), stdin, timeout)
        if process.returncode:
            error_text = last_lines(stderr.decode(errors="replace"))
            raise NodeError(f"{argv[0]} ended with status {process.returncode}: {error_text}")
        return stdout

    def popen(self, argv: Argv) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        # A session of its own keeps the user's Ctrl-C from it.
        return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)

    def tunnel(self, port: int) -> AbstractContextManager[int]:
        return nullcontext(port)
