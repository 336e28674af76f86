"""Checks how a flow's steps refer to each other, and puts each after those that it needs."""

import graphlib
import heapq
from collections.abc import Iterator, Sequence

from mltasks.flows.definition import StepDefinition
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted, suggestion


def in_order(definitions: Sequence[StepDefinition]) -> list[StepDefinition]:
    """As close to the file's order as their needs allow."""
    if problems := list(_name_problems(definitions)):
        raise InputError(*problems)
    position = {definition.name: index for index, definition in enumerate(definitions)}
    sorter = graphlib.TopologicalSorter(
        {definition.name: definition.after for definition in definitions}
    )
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        first, *others = reversed(error.args[1])
        cycle = f"{first} needs {', which needs '.join(others)}"
        message = f"the steps form a cycle: {cycle}. Take one of them out of its needs."
        raise InputError(f"{definitions[position[first]].place}: {message}") from None
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, position[name])
        ordered.append(definitions[heapq.heappop(ready)])
        sorter.done(ordered[-1].name)
    return ordered


def _name_problems(definitions: Sequence[StepDefinition]) -> Iterator[str]:
    names = [definition.name for definition in definitions]
    first_lines: dict[str, int] = {}
    for definition in definitions:
        # Each name becomes a folder, and some disks ignore case.
        if (folded := definition.name.casefold()) in first_lines:
            taken = f"{quoted(definition.name)} is also the name of the step in line"
            yield f"{definition.place}: {taken} {first_lines[folded]}. Rename one."
        first_lines.setdefault(folded, definition.line)
        for name in definition.after:
            if name not in names:
                others = [other for other in names if other != definition.name]
                fix = suggestion(name, others) if others else "It is the only step."
                fix = f"Write several as [{name}]." if "," in name else fix
                message = f"step {definition.name} needs the unknown step {quoted(name)}. {fix}"
                yield f"{definition.place}: {message}"
