"""One cluster from several lists."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from provision.inventory.logins import route
from provision.node import Inventory, Node


def join(lists: Sequence[Inventory], path: Path) -> Inventory:
    """The head is that of the first list which marks one, or else the first node."""
    marked = [each for each in lists if each.head_is_marked]
    head = (marked or lists)[0].head
    notices = [notice for each in lists for notice in each.notices]
    notices += [
        f"{each.path}: a cluster has one head, {head.name} of {marked[0].path}, so"
        f" {each.head.name} is a worker."
        for each in marked[1:]
        if route(each.head.login) != route(head.login)
    ]
    nodes: dict[object, Node] = {}
    for number, listed in enumerate(lists, start=1):
        for node in listed.nodes:
            if first := nodes.get(way := route(node.login)):
                notices.append(
                    f"{listed.path}: {node.name} is left out: an earlier list has that machine,"
                    f" as {first.name}."
                )
                continue
            name, taken = node.name, {each.name.lower() for each in nodes.values()}
            while name.lower() in taken:
                name += f"-{number}"
            if name != node.name:
                notices.append(f"{listed.path}: {node.name} is taken, so that node is {name}.")
            node = _with_full_paths(replace(node, name=name, role="worker"), listed.path.parent)
            nodes[way] = replace(node, role="head") if way == route(head.login) else node
    return Inventory(
        path,
        tuple(nodes.values()),
        kind=" and ".join(dict.fromkeys(each.kind for each in lists)),
        expires=min((each.expires for each in lists if each.expires), default=None),
        notices=tuple(notices),
        head_is_marked=bool(marked),
        sources=tuple(each.path for each in lists),
    )


def _with_full_paths(node: Node, folder: Path) -> Node:
    """A path in a setting starts from the folder of the node's own list."""
    if not (file := node.variables.get("rayrig_requirements")):
        return node
    full = str((folder / Path(str(file)).expanduser()).absolute())
    return replace(node, variables={**node.variables, "rayrig_requirements": full})
