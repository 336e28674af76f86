"""Bringing a cluster up, looking at it, and taking it down."""

from __future__ import annotations

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from provision.converge.outcome import Outcome, Progress, silent
from rayrig.errors import RayrigError, public_errors

if TYPE_CHECKING:
    from provision.cluster import Cluster
    from provision.converge.health import Health

PathLike = str | os.PathLike[str]

_log = logging.getLogger(__name__)


@public_errors()
def up(
    inventory: PathLike,
    *,
    dry_run: bool = False,
    sudo_password: str | None = None,
    accept_new_host_keys: bool = False,
    progress: Progress = silent,
) -> Outcome:
    """Turn the listed nodes into a verified Ray cluster, or repair it.

    One dead worker does not stop the others, so look at the outcome's `failures`.
    """
    from provision.converge.up import bring_up

    cluster = open_cluster(inventory, sudo_password)
    cluster.ssh.accepts_changed_keys = accept_new_host_keys
    return bring_up(cluster, progress, dry_run=dry_run)


@public_errors()
def ensure_up(
    inventory: PathLike,
    *,
    sudo_password: str | None = None,
    progress: Progress = silent,
) -> Cluster:
    """A working cluster, brought up only if it needs to be. A failed worker is a notice."""
    from provision.converge.up import bring_up

    cluster = open_cluster(inventory, sudo_password)
    outcome = bring_up(cluster, progress, thorough=False)
    for message in outcome.notices:
        _log.warning(message)
    if failure := outcome.failures.get(cluster.inventory.head.name):
        raise RayrigError(failure)
    for message in outcome.failures.values():
        _log.warning(message)
    return cluster


@public_errors()
def status(inventory: PathLike) -> list[Health]:
    """Each node's services, load and faults, and the running sweeps. Changes nothing."""
    from provision.converge.health import look

    return look(open_cluster(inventory), ask_sweeps=True)


@public_errors()
def down(
    inventory: PathLike,
    *,
    purge: bool = False,
    sudo_password: str | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Stop rayrig's services and sweeps. With `purge`, also remove all that `up` added."""
    from provision.converge.down import take_down

    return take_down(open_cluster(inventory, sudo_password), progress, purge=purge)


def open_cluster(path: PathLike, sudo_password: str | None = None) -> Cluster:
    from provision.cluster import Cluster
    from provision.converge.hosts import PASSWORD
    from provision.inventory import read_inventory

    inventory = read_inventory(Path(path))
    if sudo_password is not None:
        given = {PASSWORD: sudo_password}
        nodes = (replace(node, variables={**node.variables, **given}) for node in inventory.nodes)
        inventory = replace(inventory, nodes=tuple(nodes))
    return Cluster(inventory)
