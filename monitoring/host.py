"""The interface to a monitored machine: this one, or a node that is reached over SSH."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from rayrig_common.errors import RayrigError

# Beside the nodes' folders of traces, this file keeps atop's raw logs out of them.
NO_RAW_LOGS = "no-raw-logs.txt"


class MonitorError(RayrigError):
    """A monitor did not answer, or its log cannot be read."""


class Host(Protocol):
    """A machine that runs commands. This package does not catch the errors that it raises."""

    def run(
        self, argv: Sequence[str], *, stdin: bytes = b"", timeout: float | None = None
    ) -> bytes:
        """Run a command and return its standard output."""

    def tunnel(self, port: int) -> AbstractContextManager[int]:
        """A port on this machine's loopback that leads to `port` on the host's."""


@dataclass(frozen=True)
class Atop:
    """Where atop is on a host."""

    program: str
    logs: str  # A folder of `*.atop` files.
    python: tuple[str, ...]  # The command that starts Python there.


@dataclass(frozen=True)
class Monitors:
    """A host and the monitors that run on it."""

    host: Host
    atop: Atop | None
    netdata_port: int | None
    psutil_logs: str | None = None  # The sampler's folder, which is read unless Netdata answers.
