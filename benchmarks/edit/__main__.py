"""Bytes and memory at two sizes of data, then the time to a result beside `ray job submit`."""

import argparse
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil

from benchmarks.bring_up import testbed
from benchmarks.edit.project import Project, Times
from benchmarks.programs import RAYRIG
from benchmarks.tables import table
from provision.lab.lab import Lab
from provision.lab.options import LabOptions

ROUNDS = 3
MEGABYTES = (100, 1000)
PAUSE_SECONDS = 3  # For the cluster to tidy up after one command, before the next is timed.
SWEEP, PEER = "`rayrig sweep`", "`ray job submit`"


def beside_peer(project: Project) -> None:
    with project.peer() as submit:
        submit()  # The sweep has had its first runs too.
        contenders = {SWEEP: project.sweep, PEER: submit}
        times: dict[str, list[Times]] = {name: [] for name in contenders}
        for _ in range(ROUNDS):
            for name, run in contenders.items():
                time.sleep(PAUSE_SECONDS)
                times[name].append(run())

    def row(title: str, field: str) -> tuple[str, ...]:
        ours, theirs = ([getattr(each, field) for each in times[name]] for name in (SWEEP, PEER))
        cells = (f"{median(s):.2f} s ({min(s):.2f} to {max(s):.2f})" for s in (ours, theirs))
        return (title, *cells, f"{median(theirs) / median(ours):.2f}")

    table(
        (f"After an edit, with {MEGABYTES[-1]:,} MB of data", SWEEP, PEER, "Ratio"),
        row("To the first result", "first_result"),
        row("Whole command", "whole"),
    )


def costs(lab: Lab, project: Project) -> tuple[str, ...]:
    """Of a sweep with a trial on each node. It is not timed, since watching it takes CPU."""
    peaks = {"launcher": 0.0, "scheduler": 0.0}
    head = psutil.Process(lab.first_process("node0"))

    def watch(launcher: int) -> None:
        found = [("launcher", launcher), *(("scheduler", pid) for pid in _schedulers(head))]
        for name, pid in found:
            peaks[name] = max(peaks[name], _peak_megabytes(pid))

    before = _sent_megabytes(lab)
    project.sweep([node.name for node in lab.layout.nodes], watch)
    sent = (now - earlier for now, earlier in zip(_sent_megabytes(lab), before, strict=True))
    return (*(f"{each:,.2f} MB" for each in sent), *(f"{each:.0f} MB" for each in peaks.values()))


def _schedulers(head: psutil.Process) -> Iterator[int]:
    for process in head.children(recursive=True):
        with suppress(psutil.Error):
            if {"mltasks.engine", "schedule"} <= set(process.cmdline()):
                yield process.pid


def _peak_megabytes(pid: int) -> float:
    with suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(peak[1]) * 1024 / 1e6
    return 0


def _sent_megabytes(lab: Lab) -> tuple[float, float]:
    """By this machine to the lab, and by the head over the LAN."""
    own = psutil.net_io_counters(pernic=True, nowrap=False)[lab.layout.interface].bytes_sent
    devices = Path(f"/proc/{lab.first_process('node0')}/net/dev").read_text()
    return own / 1e6, int(devices.partition("eth1:")[2].split()[8]) / 1e6


@contextmanager
def running_lab(folder: Path | None, delay_ms: int) -> Iterator[Lab]:
    if folder:
        yield Lab(folder)
        return
    with testbed.fresh_lab(LabOptions(2, lan=True, delay_ms=delay_ms)) as lab:
        yield lab


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=int, default=0, help="the controller's round trip, in ms")
    parser.add_argument("--lab", type=Path, help="a lab that was started with --lan, to use")
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("This benchmark runs on lab nodes, which need root.")
    rows = []
    with running_lab(arguments.lab, arguments.delay) as lab, tempfile.TemporaryDirectory() as root:
        testbed.run(RAYRIG, "up", "-i", lab.inventory)
        for megabytes in MEGABYTES:
            project = Project(Path(root, str(megabytes)), lab, megabytes)
            for launch in ("first sweep", "after an edit"):
                time.sleep(PAUSE_SECONDS)
                rows.append((f"{megabytes:,} MB, {launch}", *costs(lab, project)))
        peaks = ("Launcher's peak memory", "Scheduler's")
        table(("Data", "Sent to the lab", "Sent by the head over the LAN", *peaks), *rows)
        beside_peer(project)


if __name__ == "__main__":
    main()
