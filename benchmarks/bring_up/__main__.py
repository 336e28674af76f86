"""Cold and repeated bring-up beside `ray up`, then how rayrig's time grows with the node count."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import yaml

from benchmarks.bring_up import peer, testbed
from benchmarks.programs import RAYRIG
from benchmarks.tables import table
from provision.lab.lab import Lab
from provision.lab.options import LabOptions

ROWS = ("Cold, s", "Downloaded, MB", "Repeated, s", "Repeated, against `ray up --no-restart`, s")

Figures = dict[str, float]


@dataclass(frozen=True)
class Up:
    seconds: float
    changes: int
    steps: dict[str, float]


def rayrig_up(lab: Lab) -> Up:
    seconds, output = testbed.seconds_of(RAYRIG, "up", "--json", "-i", lab.inventory)
    report = json.loads(output)
    return Up(seconds, report["changed"], report["seconds"])


def rayrig_figures(options: LabOptions) -> tuple[Figures, Figures]:
    """Those that are compared, and the seconds of each step."""
    with testbed.fresh_lab(options) as lab:
        cold = rayrig_up(lab)
        downloaded = testbed.internet_megabytes(lab)
        repeated = rayrig_up(lab)
    if repeated.changes:
        sys.exit("A repeated `up` changed something.")
    figures = (cold.seconds, downloaded, repeated.seconds, repeated.seconds)
    return dict(zip(ROWS, figures, strict=True)), cold.steps


def peer_figures(options: LabOptions) -> Figures:
    with testbed.fresh_lab(options) as lab:
        ray_up = peer.RayUp(lab, [peer.MONITORS, peer.PYTHON, peer.LOCKED, peer.COMPILE])
        for_rsync = testbed.internet_megabytes(lab)
        cold = ray_up.cold_seconds()
        downloaded = testbed.internet_megabytes(lab) - for_rsync
        untouched = min(ray_up.seconds("--no-restart") for _ in range(2))  # The first sets up anew.
        return dict(zip(ROWS, (cold, downloaded, ray_up.seconds(), untouched), strict=True))


def medians(runs: Sequence[Figures]) -> Figures:
    return {name: median(run.get(name, 0) for run in runs) for name in runs[0]}


def beside_ray_up(options: LabOptions, runs: int) -> None:
    """In turns. The peer goes second, so whatever the first run warms is to its gain."""
    turns = [(*rayrig_figures(options), peer_figures(options)) for _ in range(runs)]
    ours, steps, theirs = map(medians, zip(*turns, strict=True))
    slow = {step: seconds for step, seconds in steps.items() if seconds >= 1}
    slow["All others"] = ours[ROWS[0]] - sum(slow.values())
    table(("Step of a cold `up`", "Seconds"), *((step, f"{s:.1f}") for step, s in slow.items()))
    table(
        (f"{options.nodes} nodes, medians of {runs}", "`rayrig up`", "`ray up`", "Ratio"),
        *((r, f"{ours[r]:,.1f}", f"{theirs[r]:,.1f}", f"{theirs[r] / ours[r]:.1f}") for r in ROWS),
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


def kept_builds() -> None:
    """A node is purged between the two, and keeps only the folder of `rayrig_keep_builds`."""
    with testbed.fresh_lab(LabOptions(1)) as lab:
        listed = yaml.safe_load(lab.inventory.read_text())
        listed["all"]["vars"]["rayrig_keep_builds"] = "~/kept"
        lab.inventory.write_text(yaml.safe_dump(listed))
        built = rayrig_up(lab).seconds
        testbed.run(RAYRIG, "down", "--purge", "-i", lab.inventory)
        unpacked = rayrig_up(lab).seconds
    table(
        ("Cold `up` of one node", "Building and keeping", "From kept builds", "Ratio"),
        ("Seconds", f"{built:.0f}", f"{unpacked:.0f}", f"{built / unpacked:.1f}"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=4, help="beside ray up; 0 skips that")
    parser.add_argument("--many", type=int, default=8, help="to compare with 2; 0 skips that")
    parser.add_argument("--delay", type=int, default=0, help="the controller's round trip, in ms")
    parser.add_argument("--runs", type=int, default=3, help="of each, beside ray up")
    parser.add_argument("--kept", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    if arguments.nodes:
        peer.check_rsync()
        beside_ray_up(
            LabOptions(arguments.nodes, lan=True, delay_ms=arguments.delay), arguments.runs
        )
    if arguments.many:
        growth(2, arguments.many, arguments.delay)
    if arguments.kept:
        kept_builds()


if __name__ == "__main__":
    main()
