"""Checks how a flow's steps refer to each other, and puts each after those that it needs."""

import graphlib
import heapq
from collections.abc import Iterator, Sequence

from mltasks.flows.document import FlowError
from mltasks.flows.entry import Entry
from rayrig_common.messages import quoted, suggestion


def broken_links(entries: Sequence[Entry]) -> Iterator[FlowError]:
    names = [entry.name for entry in entries]
    first_lines: dict[str, int] = {}
    for entry in entries:
        # Each name becomes a folder, and some disks ignore case.
        if (folded := entry.name.casefold()) in first_lines:
            taken = f"{quoted(entry.name)} is also the name of the step in line"
            yield FlowError(entry.line, f"{taken} {first_lines[folded]}. Rename one.")
        first_lines.setdefault(folded, entry.line)
        for name in entry.after:
            if name not in names:
                others = [other for other in names if other != entry.name]
                fix = suggestion(name, others) if others else "It is the only step."
                fix = f"Write several as [{name}]." if "," in name else fix
                message = f"step {entry.name} needs the unknown step {quoted(name)}. {fix}"
                yield FlowError(entry.line, message)


def in_order(entries: Sequence[Entry]) -> list[Entry]:
    """As close to the file's order as their needs allow."""
    place = {entry.name: index for index, entry in enumerate(entries)}
    sorter = graphlib.TopologicalSorter({entry.name: entry.after for entry in entries})
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        first, *others = reversed(error.args[1])
        cycle = f"{first} needs {', which needs '.join(others)}"
        message = f"the steps form a cycle: {cycle}. Take one of them out of its needs."
        raise FlowError(entries[place[first]].line, message) from None
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, place[name])
        ordered.append(entries[heapq.heappop(ready)])
        sorter.done(ordered[-1].name)
    return ordered
