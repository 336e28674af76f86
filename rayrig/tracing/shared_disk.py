"""Traces that a batch job's nodes leave on a shared disk, read through its login node."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from monitoring.clock import Span
from monitoring.host import Atop, Host, Monitors
from monitoring.ray.fetch import RaySamples


class SharedDiskTraces:
    def __init__(self, folder: Path, host: Host, atop: str | None, python: Sequence[str]) -> None:
        self._traces, self._host = folder / "traces", host
        self._atop, self._python = atop, tuple(python)
        self._ray = RaySamples(self._traces)

    def collect(self, work: PurePosixPath, span: Span) -> list[str]:
        """Add what is new in a job's folder, and return notices. A span with an end is the last."""

        def tail(lines: int | None) -> bytes:
            script = '[ ! -e "$1" ] || tail -n "$2" "$1"'
            return self._host.run(["sh", "-c", script, "sh", f"{work}/samples", str(lines or "+1")])

        self._ray.collect(tail, span)
        return self._collect_atop(self._atop, work / "atop", span) if self._atop else []

    def _collect_atop(self, program: str, logs: PurePosixPath, span: Span) -> list[str]:
        from monitoring.collect import collect, seal

        listing = self._host.run(["sh", "-c", '[ ! -e "$1" ] || ls "$1"', "sh", str(logs)])
        notices = []
        for node in os.fsdecode(listing).split():
            monitors = Monitors(self._host, Atop(program, str(logs / node), self._python), None)
            problems = collect(self._traces / node, monitors, span)
            notices += [f"The traces of {node} are incomplete. {problem}" for problem in problems]
            if span.until is not None:
                seal(self._traces / node)
        return notices
