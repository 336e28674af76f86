"""Where and with what a sweep ran, for whoever has to repeat it."""

import shlex
from collections.abc import Iterator
from importlib.metadata import version

from mltasks.plan import Trainer, Value
from mltasks.record import Record
from mltasks.results.columns import timestamp
from mltasks.results.xlsx.cells import Line


def environment_rows(record: Record) -> Iterator[Line]:
    plan, goal = record.plan, record.goal
    yield Line(["Of", "What", "Value"], "header")
    sweep: dict[str, Value] = {
        "grid": plan.source.path,
        "sheet": plan.source.sheet,
        "trainer": _described(plan.trainer),
        "ranked by": f"{goal.metric}:{goal.direction}" if goal else None,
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


def _described(trainer: Trainer) -> str:
    if trainer.kind == "command":
        return shlex.join(trainer.target)
    return ":".join(trainer.target) or "built in"
