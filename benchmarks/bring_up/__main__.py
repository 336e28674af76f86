"""Cold and repeated bring-up beside `ray up`, then how rayrig's time grows with the node count."""

import argparse
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.bring_up import testbed
from benchmarks.bring_up.peer import RayUp
from benchmarks.tables import table
from provision.lab.lab import Lab
from provision.lab.options import LabOptions

RAYRIG = Path(sys.executable).with_name("rayrig")
REPEATS = 3
PYTHON_VERSION = "/opt/rayrig/env/bin/python -c 'import platform; print(platform.python_version())'"


@dataclass(frozen=True)
class Up:
    seconds: float
    changes: int
    steps: dict[str, float]


def rayrig_up(lab: Lab) -> Up:
    seconds, output = testbed.seconds_of(RAYRIG, "up", "--json", "-i", lab.inventory)
    report = json.loads(output)
    return Up(seconds, report["changed"], report["seconds"])


def beside_ray_up(options: LabOptions) -> None:
    """The peer goes second, so whatever the first run warms is to its gain."""
    with testbed.fresh_lab(options) as lab:
        cold = rayrig_up(lab)
        downloaded = testbed.internet_megabytes(lab)
        repeats = [rayrig_up(lab) for _ in range(REPEATS)]
        python_version = testbed.ssh(lab, "node0", PYTHON_VERSION).strip()
    steps = [(step, f"{seconds:.1f}") for step, seconds in cold.steps.items() if seconds >= 1]
    rest = cold.seconds - sum(seconds for seconds in cold.steps.values() if seconds >= 1)
    table(("Step of a cold `up`", "Seconds"), *steps, ("All others", f"{rest:.1f}"))

    with testbed.fresh_lab(options) as lab:
        peer = RayUp(lab, python_version)
        for_rsync = testbed.internet_megabytes(lab)
        peer_cold = peer.cold_seconds()
        peer_downloaded = testbed.internet_megabytes(lab) - for_rsync
        peer_untouched = median(peer.seconds("--no-restart") for _ in range(REPEATS))
        peer_repeated = peer.seconds()

    def row(title: str, ours: float, theirs: float, unit: str) -> tuple[str, ...]:
        digits = 1 if unit == "s" else 0
        figures = (f"{figure:,.{digits}f} {unit}" for figure in (ours, theirs))
        return (title, *figures, f"{theirs / ours:.1f}")

    repeated = median(each.seconds for each in repeats)
    changes = sum(each.changes for each in repeats)
    table(
        (f"{options.nodes} nodes", "`rayrig up`", "`ray up`", "Ratio"),
        row("Cold", cold.seconds, peer_cold, "s"),
        row("Downloaded", downloaded, peer_downloaded, "MB"),
        row(f"Repeated ({changes} changes)", repeated, peer_repeated, "s"),
        row("Repeated, `ray up --no-restart`", repeated, peer_untouched, "s"),
    )


def growth(few: int, many: int, delay_ms: int) -> None:
    """On offline nodes, where all that they install must cross the controller's link."""
    seconds, cpu, link = {}, {}, {}
    for count in (many, few):
        with testbed.fresh_lab(LabOptions(count, offline=True, lan=True, delay_ms=delay_ms)) as lab:
            seconds[count] = rayrig_up(lab).seconds
            cpu[count] = testbed.node_cpu_seconds(lab)
            link[count] = testbed.controller_megabytes(lab)
    # Real nodes bring cores of their own. Here the added nodes' work queues for the same few.
    queueing = (cpu[many] - cpu[few]) / len(os.sched_getaffinity(0))
    allowed = {few: seconds[few], many: seconds[many] - queueing}

    def row(title: str, figures: dict[int, float], unit: str) -> tuple[str, ...]:
        cells = (f"{figures[count]:,.0f} {unit}" for count in (few, many))
        return (title, *cells, f"{figures[many] / figures[few]:.2f}")

    table(
        ("Cold `up`, offline", f"{few} nodes", f"{many} nodes", "Ratio"),
        row("Time", seconds, "s"),
        row("CPU time of the nodes", cpu, "s"),
        row("Time, minus the added nodes' CPU time per core", allowed, "s"),
        row("Over the controller's link", link, "MB"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=4, help="beside ray up; 0 skips that")
    parser.add_argument("--many", type=int, default=8, help="to compare with 2; 0 skips that")
    parser.add_argument("--delay", type=int, default=0, help="the controller's round trip, in ms")
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("This benchmark runs on lab nodes, which need root.")
    if arguments.nodes and not shutil.which("rsync"):
        sys.exit("`ray up` needs rsync on this machine.")
    if arguments.nodes:
        beside_ray_up(LabOptions(arguments.nodes, lan=True, delay_ms=arguments.delay))
    if arguments.many:
        growth(2, arguments.many, arguments.delay)


if __name__ == "__main__":
    main()
