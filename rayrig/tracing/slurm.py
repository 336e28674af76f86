"""Collect the traces that a Slurm job's nodes write to the shared disk, through the login node."""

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
        """Add a job's new samples, and return notices. A span with an end marks the last call."""

        def tail(lines: int | None) -> bytes:
            script = '[ ! -e "$1" ] || tail -n "$2" "$1"'
            return self._host.run(["sh", "-c", script, "sh", f"{work}/samples", str(lines or "+1")])

        self._ray.collect(tail, span)
        return self._collect_atop(self._atop, work / "atop", span) if self._atop else []

    def _collect_atop(self, program: str, logs: PurePosixPath, span: Span) -> list[str]:
        from monitoring.collect import collect, save_parquet

        listing = self._host.run(["sh", "-c", '[ ! -e "$1" ] || ls "$1"', "sh", str(logs)])
        notices = []
        for node in os.fsdecode(listing).split():
            monitors = Monitors(self._host, Atop(program, str(logs / node), self._python), None)
            problems = collect(self._traces / node, monitors, span)
            notices += [f"The traces of {node} are incomplete. {problem}" for problem in problems]
            if span.until is not None:
                save_parquet(self._traces / node)
        return notices
