"""Which hosts of a list are nodes, and which is the head: one rule for rayrig and the playbooks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_HEAD = re.compile(r"(ray[-_]?)?(head|master)([-_]?node)?s?", re.IGNORECASE)
_WORKER = re.compile(r"(ray[-_]?)?worker([-_]?node)?s?", re.IGNORECASE)
_GATEWAY = re.compile(r"(bastion|gateway|jump)([-_]?(host|box))?s?", re.IGNORECASE)
_SWITCHES = re.compile(r"switch(es)?", re.IGNORECASE)
# Ansible's connections to what has no Unix shell.
_TO_DEVICE = re.compile(r"(.+\.)?(network_cli|netconf|httpapi|winrm|psrp)")
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")

THIS_MACHINE = "it is this machine"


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


def reason_to_leave_out(host: ListedHost, of_list: str | None = None) -> str | None:
    """`of_list` is a reason that the list's own format gives."""
    excluded = str(host.variables.get("rayrig_exclude")).lower()
    if excluded in _YES:
        return "it has rayrig_exclude"
    if excluded in _NO or any(_HEAD.fullmatch(g) or _WORKER.fullmatch(g) for g in host.groups):
        return None
    connection = str(host.variables.get("ansible_connection"))
    if connection in ("local", "ansible.builtin.local"):
        return THIS_MACHINE
    if _TO_DEVICE.fullmatch(connection) or host.variables.get("ansible_network_os"):
        return "it is a network device, or runs Windows"
    if any(map(_GATEWAY.fullmatch, (host.name, *host.groups))):
        reason = "it is a jump host"
    elif any(map(_SWITCHES.fullmatch, host.groups)):
        reason = "it is a switch"
    elif of_list and not _HEAD.fullmatch(host.name):
        reason = of_list
    else:
        return None
    return (
        f"{reason}. To make it a node, write `rayrig_exclude: false` in host_vars/{host.name}.yml"
    )


def head_candidates(nodes: Sequence[ListedHost]) -> list[ListedHost]:
    """The first is the head: the node marked so, else one called head or master, else the first.

    There are several only if a group such as `masters` has several, as inventories for other
    software do.
    """
    return marked_as_head(nodes) or [nodes[0]]


def marked_as_head(nodes: Sequence[ListedHost]) -> list[ListedHost]:
    marked = [
        node
        for node in nodes
        if "head" in node.groups or str(node.variables.get("rayrig_head")).lower() in _YES
    ]
    if len({node.name for node in marked}) > 1:
        raise SeveralHeadsError(marked)
    grouped = [node for node in nodes if any(map(_HEAD.fullmatch, node.groups))]
    named = [node for node in nodes if _HEAD.fullmatch(node.name)]
    return marked[:1] or grouped or named[:1]


def cluster_membership(hostvars: Iterable[Mapping[str, Any]]) -> dict[str, object]:
    """The same for a playbook, from the variables of each host in the inventory's order."""
    hosts = (ListedHost(own["inventory_hostname"], own["group_names"], own) for own in hostvars)
    if not (nodes := [host for host in hosts if not reason_to_leave_out(host)]):
        raise ValueError("The inventory lists no nodes, only jump hosts or this machine.")
    return {"nodes": [node.name for node in nodes], "head": head_candidates(nodes)[0].name}
