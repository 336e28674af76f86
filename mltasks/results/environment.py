"""Where and with what a sweep ran, for whoever has to repeat it."""

import shlex
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

from mltasks.ids import content_id
from mltasks.plan import Trainer, Value
from mltasks.record import Record
from mltasks.results.columns import goal_cell, timestamp
from mltasks.results.xlsx.cells import Line

_Packages = tuple[tuple[str, str], ...]  # Names and versions.


def environment_rows(record: Record) -> Iterator[Line]:
    plan, goal = record.plan, record.goal
    yield Line(["Of", "What", "Value"], "header")
    sweep: dict[str, Value] = {
        "grid": plan.source.path,
        "sheet": plan.source.sheet,
        "trainer": _described(plan.trainer),
        "ranked by": goal_cell(goal),
        "version": plan.version,
        "rayrig": version("rayrig"),
    }
    for number, launch in enumerate(record.launches, 1):
        sweep[f"launch {number}"] = timestamp(launch.requested)
    yield from (Line(["sweep", name, value]) for name, value in sweep.items() if value is not None)

    machines = {machine.name: machine for launch in record.launches for machine in launch.machines}
    for _, machine in sorted(machines.items()):
        facts = {
            "cpus": f"{machine.cpus:g}",
            "gpus": f"{machine.gpus:g}",
            "memory": f"{machine.memory / 2**30:.1f} GB",
            "slots": str(machine.slots),
            **machine.software,
        }
        yield from (Line([machine.name, name, value]) for name, value in facts.items())

    for name, (nodes, packages) in _package_sets(record).items():
        yield Line([name, "installed on", ", ".join(nodes)])
        yield from (Line([name, package, number]) for package, number in packages)


def _package_sets(record: Record) -> dict[str, tuple[list[str], _Packages]]:
    """Each distinct set with its nodes, under the name that its trials have in the results."""
    launches = sorted(record.launches, key=lambda launch: launch.scheduling)
    starts = [launch.scheduling for launch in launches]
    names = {
        (max(0, bisect_right(starts, attempt.started) - 1), attempt.node): attempt.packages
        for attempt in record.attempts
        if attempt.packages
    }
    nodes: dict[_Packages, set[str]] = defaultdict(set)
    named: dict[_Packages, str] = {}
    for number, launch in enumerate(launches):
        for machine in (machine for machine in launch.machines if machine.packages):
            packages = tuple(sorted(machine.packages.items()))
            nodes[packages].add(machine.name)
            if name := names.get((number, machine.name)):
                named.setdefault(packages, name)
    return {
        f"packages {named.get(packages) or content_id(dict(packages))}": (sorted(on), packages)
        for packages, on in nodes.items()
    }


def _described(trainer: Trainer) -> str:
    if trainer.kind == "command":
        return shlex.join(trainer.target)
    return ":".join(trainer.target) or "built in"
