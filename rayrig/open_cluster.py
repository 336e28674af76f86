"""Read a node list or a cloud file, and return the `Cluster` that it describes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from provision.cluster import Cluster
    from provision.node import Inventory


def open_cluster(
    path: str | Path | Sequence[str | Path], sudo_password: str | None = None
) -> Cluster:
    """For a cloud file, the cluster has the machines that exist at the provider now."""
    return cluster_of(read_list(path, sudo_password))


def read_list(path: str | Path | Sequence[str | Path], sudo_password: str | None) -> Inventory:
    from provision.converge.ansible_inventory import PASSWORD
    from provision.inventory import one_list, read_inventory

    inventory = read_inventory(one_list(path))
    if sudo_password is None:
        return inventory
    given = {PASSWORD: sudo_password}
    nodes = (replace(node, variables={**node.variables, **given}) for node in inventory.nodes)
    return replace(inventory, nodes=tuple(nodes))


def cluster_of(listed: Inventory) -> Cluster:
    from provision.cloud.fleet import Fleet
    from provision.cluster import Cluster

    return Fleet(listed).cluster() if listed.cloud else Cluster(listed)
