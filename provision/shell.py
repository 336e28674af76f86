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


class LocalShell:
    def run(self, argv: Argv, *, stdin: bytes = b"", timeout: float | None = None) -> bytes:
        with self.popen(argv) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                raise NodeError(f"{argv[0]} took more than {timeout:g} s.") from None
            finally:
                process.kill()
        if process.returncode:
            complaint = last_lines(stderr.decode(errors="replace"))
            raise NodeError(f"{argv[0]} ended with status {process.returncode}: {complaint}")
        return stdout

    def popen(self, argv: Argv) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        # A session of its own keeps the user's Ctrl-C from it.
        return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)

    def tunnel(self, port: int) -> AbstractContextManager[int]:
        return nullcontext(port)
