"""From a list's entries to checked nodes, in the same way for every kind of list."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from playbooks.controller.membership import (
    THIS_MACHINE,
    ListedHost,
    SeveralHeadsError,
    head_candidates,
    marked_as_head,
    reason_to_leave_out,
)
from provision.inventory.ansible_files import AnsibleFiles
from provision.inventory.endpoint import is_address
from provision.inventory.listing import ListedNode, ListError, Listing
from provision.inventory.logins import login_of, route
from provision.inventory.variables import NodeVariables
from provision.node import Inventory, Node, Role

# A node's name is also the name of a Ray resource.
RAY_RESOURCES = ("CPU", "GPU", "TPU", "memory", "object_store_memory", "bundle")


def assemble(listing: Listing, path: Path, *, alone: bool = True) -> Inventory:
    """A list that is not `alone` has no LAN that the cluster's other nodes are known to be on."""
    files = AnsibleFiles(path.resolve().parent)
    notices = list(listing.notices)
    hosts, left_out = [], []
    for entry in listing.entries:
        variables = _variables(entry, files)
        host = ListedHost(entry.name, entry.groups, variables, entry.line)
        if reason := reason_to_leave_out(host, entry.no_node):
            left_out.append(f"{entry.name} is left out: {reason}.")
        else:
            hosts.append((entry, variables, host))
    if not hosts:
        raise ListError(_why_empty(left_out))
    notices += left_out

    try:
        head, *others = head_candidates([host for *_, host in hosts])
    except SeveralHeadsError as error:
        raise ListError(str(error), error.line) from None
    if others:
        notices.append(
            f"a cluster has one head, so {head.name} is it and the others of its group are"
            " workers. To choose another, set `rayrig_head: true` on that one."
        )
    lan = _common_lan(listing.lans, [entry for entry, *_ in hosts]) if alone else None
    if listing.lans and not lan and (len(hosts) > 1 or not alone):
        notices.append("no link joins all nodes, so `up` will look for a network that does.")
    nodes = []
    for entry, variables, host in hosts:
        with _about(entry):
            role: Role = "head" if host is head else "worker"
            on_lan = replace(entry, address=entry.lans[lan]) if lan else entry
            nodes.append(_node(on_lan, role, variables, files))
            notices += _warnings(entry, variables, nodes[-1])
    _refuse_duplicates(nodes, [entry.line for entry, *_ in hosts])
    if listing.expires and listing.expires < datetime.now(UTC):
        notices.append(
            f"the reservation ended on {listing.expires.astimezone(UTC):%Y-%m-%d at %H:%M} UTC,"
            " unless you have renewed it since."
        )
    told = tuple(f"{path}: {notice}" for notice in dict.fromkeys(notices))
    is_marked = bool(marked_as_head([head]))
    return Inventory(
        path, tuple(nodes), listing.kind, listing.expires, told, listing.cloud, is_marked
    )


def _why_empty(left_out: Sequence[str]) -> str:
    if not left_out:
        return "it lists no nodes. Write a line of `user@host` for each."
    start = "its one host is no node." if len(left_out) == 1 else "none of its hosts is a node."
    is_here = any(THIS_MACHINE in each for each in left_out)
    return " ".join([start, *left_out, *(["To train here, leave out -i."] if is_here else [])])


def _common_lan(lans: Sequence[str], entries: Sequence[ListedNode]) -> str | None:
    """The first on which each node has an address of its own."""
    addresses = {lan: {each.lans[lan] for each in entries if lan in each.lans} for lan in lans}
    return next((lan for lan in lans if len(addresses[lan]) == len(entries)), None)


def _variables(entry: ListedNode, files: AnsibleFiles) -> NodeVariables:
    magic = {
        "inventory_hostname": entry.name,
        "inventory_hostname_short": entry.name.partition(".")[0],
        "inventory_dir": str(files.folder),
    }
    # A default of ansible.cfg must not override what a manifest or a plain list says.
    defaults = {} if entry.login else files.defaults
    return NodeVariables([defaults, *files.layers(entry), magic], files.decrypt)


def _node(entry: ListedNode, role: Role, variables: NodeVariables, files: AnsibleFiles) -> Node:
    login = login_of(entry, variables, files.folder)
    passed_on = {
        name: variables[name]
        for name in variables
        if name.startswith(("rayrig_", "ansible_become"))
        and name not in ("rayrig_address", "rayrig_head", "rayrig_exclude")
    }
    if passed_on.get("ansible_become_password") is not None:
        passed_on["ansible_become_password"] = str(passed_on["ansible_become_password"])
    address = _address(variables.text("rayrig_address") or entry.address)
    return Node(_safe_name(entry.name), role, login, address, passed_on)


def _safe_name(name: str) -> str:
    """Fit for a folder, a shell, a Ray resource and an Ansible host."""
    safe = re.sub(r"[^\w.-]+", "-", name.rpartition("@")[2]).strip(".-")
    if not safe or safe in RAY_RESOURCES or len(safe.encode()) > 253:
        raise ListError("a node cannot have this name. Rename it.")
    return safe


def _address(text: str | None) -> IPv4Address | IPv6Address | None:
    if text and not is_address(text):
        raise ListError(f'rayrig_address is "{text}", which is not an IP address.')
    return ip_address(text) if text else None


def _warnings(entry: ListedNode, variables: NodeVariables, node: Node) -> Iterator[str]:
    if entry.possible_users and not variables.get("ansible_user"):
        yield (
            f"it has logins for {', '.join(entry.possible_users)}; using {node.login.user}. To use"
            " another, write `ansible_user: NAME` in group_vars/all.yml beside it."
        )
    for name, meant in variables.misspelt():
        yield f"the variable {name} is ignored. Did you mean {meant}?"
    if "ansible_password" in list(variables):
        yield "logins use keys, so ansible_password is ignored. Add your key with ssh-copy-id."
    if node.login.key and not node.login.key.is_file():
        yield f"the key {node.login.key} does not exist."


def _refuse_duplicates(nodes: list[Node], lines: list[int | None]) -> None:
    seen: dict[tuple[str, object], int] = {}
    for index, node in enumerate(nodes):
        marks = {"host and port": route(node.login), "name": node.name.lower()}
        for what, mark in (marks | {"LAN address": node.address}).items():
            first = seen.setdefault((what, mark), index)
            if mark and first != index:
                other = f"line {lines[first]}" if lines[first] else nodes[first].name
                raise ListError(
                    f"{node.name} ({node.login.host}) is a duplicate of {other}: both have the"
                    f" same {what}. List each machine once.",
                    lines[index],
                )


@contextmanager
def _about(entry: ListedNode) -> Iterator[None]:
    try:
        yield
    except ListError as error:
        raise ListError(f"node {entry.name}: {error}", entry.line) from None
