"""Which hosts of an Ansible inventory are nodes, and which is the head, going by their names."""

import re
from collections.abc import Mapping, Sequence

HEAD = re.compile(r"(ray[-_]?)?(head|master)([-_]?node)?s?", re.IGNORECASE)
WORKER = re.compile(r"(ray[-_]?)?worker([-_]?node)?s?", re.IGNORECASE)
GATEWAY = re.compile(r"(bastion|gateway|jump)([-_]?(host|box))?s?", re.IGNORECASE)

Groups = Mapping[str, Sequence[str]]


def cluster_nodes(groups: Groups) -> list[str]:
    """All hosts but the jump hosts, unless those are in a group of nodes too."""
    wanted = {*_in_groups(groups, HEAD), *_in_groups(groups, WORKER)}
    gateways = {*_in_groups(groups, GATEWAY), *filter(GATEWAY.fullmatch, groups["all"])}
    return [host for host in groups["all"] if host in wanted or host not in gateways]


def head_node(groups: Groups, marked: Sequence[str]) -> str:
    nodes = cluster_nodes(groups)
    by_name = filter(HEAD.fullmatch, nodes)
    return [*marked, *groups.get("head", ()), *_in_groups(groups, HEAD), *by_name, *nodes][0]


def _in_groups(groups: Groups, pattern: re.Pattern[str]) -> list[str]:
    return [host for name in groups if pattern.fullmatch(name) for host in groups[name]]
