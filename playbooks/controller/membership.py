"""Which hosts of a list are nodes, and which is the head: one rule for rayrig and the playbooks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_HEAD = re.compile(r"(ray[-_]?)?(head|master)([-_]?node)?s?", re.IGNORECASE)
_WORKER = re.compile(r"(ray[-_]?)?worker([-_]?node)?s?", re.IGNORECASE)
_GATEWAY = re.compile(r"(bastion|gateway|jump)([-_]?(host|box))?s?", re.IGNORECASE)
_YES = ("true", "yes", "on", "1")


@dataclass(frozen=True)
class ListedHost:
    name: str
    groups: Sequence[str]
    variables: Mapping[str, object]
    line: int | None = None  # In its list, where that is known.


class SeveralHeadsError(ValueError):
    def __init__(self, marked: Sequence[ListedHost]) -> None:
        names = list(dict.fromkeys(host.name for host in marked))
        super().__init__(
            f"{', '.join(names[:-1])} and {names[-1]} are each marked as the head, and a cluster"
            " has one head. Make the others workers."
        )
        self.line = marked[1].line


def reason_to_leave_out(host: ListedHost) -> str | None:
    if any(_HEAD.fullmatch(group) or _WORKER.fullmatch(group) for group in host.groups):
        return None
    if host.variables.get("ansible_connection") in ("local", "ansible.builtin.local"):
        return "it is this machine"
    if any(map(_GATEWAY.fullmatch, (host.name, *host.groups))):
        return "it is a jump host. To make it a node too, put it in the group `workers`"
    return None


def head_candidates(nodes: Sequence[ListedHost]) -> list[ListedHost]:
    """The first is the head: the node marked so, else one called head or master, else the first.

    There are several only if a group such as `masters` has several, as inventories for other
    software do.
    """
    marked = [
        node
        for node in nodes
        if "head" in node.groups or str(node.variables.get("rayrig_head")).lower() in _YES
    ]
    if len({node.name for node in marked}) > 1:
        raise SeveralHeadsError(marked)
    grouped = [node for node in nodes if any(map(_HEAD.fullmatch, node.groups))]
    named = [node for node in nodes if _HEAD.fullmatch(node.name)]
    return marked[:1] or grouped or named[:1] or [nodes[0]]


def cluster_membership(hostvars: Iterable[Mapping[str, Any]]) -> dict[str, object]:
    """The same for a playbook, from the variables of each host in the inventory's order."""
    hosts = (ListedHost(own["inventory_hostname"], own["group_names"], own) for own in hostvars)
    if not (nodes := [host for host in hosts if not reason_to_leave_out(host)]):
        raise ValueError("The inventory lists no nodes, only jump hosts or this machine.")
    return {"nodes": [node.name for node in nodes], "head": head_candidates(nodes)[0].name}
