"""Collect the traces that a Slurm job's nodes write to the shared disk, through the login node."""

import os
from collections.abc import Sequence
from dataclasses import replace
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
        from monitoring.collect import collect, save_parquet

        def tail(lines: int | None) -> bytes:
            script = '[ ! -e "$1" ] || tail -n "$2" "$1"'
            return self._host.run(["sh", "-c", script, "sh", f"{work}/samples", str(lines or "+1")])

        self._ray.collect(tail, span)
        notices = []
        for node, monitors in self._monitors(work).items():
            problems = collect(self._traces / node, monitors, span)
            notices += [f"The traces of {node} are incomplete. {problem}" for problem in problems]
            if span.until is not None:
                save_parquet(self._traces / node)
        return notices

    def _monitors(self, work: PurePosixPath) -> dict[str, Monitors]:
        """Each node has a folder of logs in `atop/`, or else in `psutil/`."""
        script = 'for each in "$1"/atop/* "$1"/psutil/*; do [ ! -e "$each" ] || echo "$each"; done'
        listing = self._host.run(["sh", "-c", script, "sh", str(work)])
        found: dict[str, Monitors] = {}
        for logs in map(PurePosixPath, os.fsdecode(listing).splitlines()):
            known = found.get(logs.name, Monitors(self._host, None, None))
            if logs.parent.name == "psutil":
                found[logs.name] = replace(known, psutil_logs=str(logs))
            elif self._atop:
                found[logs.name] = replace(known, atop=Atop(self._atop, str(logs), self._python))
        return found
