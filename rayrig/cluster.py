"""Bringing a cluster up, looking at it, and taking it down."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mltasks.scratch import scratch_folder
from provision.converge.outcome import NodeStep, OnStep, Outcome, silent
from rayrig.errors import RayrigError, public_errors

if TYPE_CHECKING:
    from provision.cluster import Cluster
    from provision.converge.health import Health
    from provision.node import Inventory

BringUp = Callable[[Path], "Cluster"]  # Such as `ensure_up`.

_log = logging.getLogger(__name__)


@public_errors()
def up(
    inventory: str | Path,
    *,
    dry_run: bool = False,
    sudo_password: str | None = None,
    accept_new_host_keys: bool = False,
    on_progress: Callable[[NodeStep], None] | None = None,
) -> Outcome:
    """Turn the listed nodes into a verified Ray cluster, or repair it.

    For a cloud file, the machines are created first. One dead worker does not stop the others, so
    look at the outcome's `failures`.
    """
    from provision.converge.up import bring_up

    progress = on_progress or silent

    def converge(cluster: Cluster) -> Outcome:
        cluster.ssh.accepts_changed_keys = accept_new_host_keys
        with scratch_folder() as scratch:
            return bring_up(cluster, progress, dry_run=dry_run, scratch=scratch)

    return _with_machines(_read(inventory, sudo_password), converge, progress, dry_run=dry_run)


@public_errors()
def ensure_up(
    inventory: str | Path,
    *,
    sudo_password: str | None = None,
    on_progress: Callable[[NodeStep], None] | None = None,
) -> Cluster:
    """A working cluster, brought up only if it needs to be. A failed worker is a notice."""
    from provision.converge.up import bring_up

    listed, progress = _read(inventory, sudo_password), on_progress or silent
    with scratch_folder() as scratch:
        converge = partial(bring_up, progress=progress, thorough=False, scratch=scratch)
        outcome = _with_machines(listed, converge, progress)
    for message in outcome.notices:
        _log.warning(message)
    if failure := outcome.failures.get(listed.head.name):
        raise RayrigError(failure)
    for message in dict.fromkeys(outcome.failures.values()):
        _log.warning(message)
    return _cluster_of(listed)


@public_errors()
def status(inventory: str | Path) -> list[Health]:
    """Each node's services, load and faults, and the running sweeps. Changes nothing."""
    from provision.converge.health import look

    return look(open_cluster(inventory), ask_sweeps=True)


@public_errors()
def down(
    inventory: str | Path,
    *,
    purge: bool = False,
    sudo_password: str | None = None,
    on_progress: Callable[[NodeStep], None] | None = None,
) -> Outcome:
    """Stop rayrig's services and sweeps. With `purge`, also remove all that `up` added.

    For a cloud file, the machines are deleted instead, with their key pair and firewall.
    """
    listed = _read(inventory, sudo_password)
    if listed.cloud:
        from provision.cloud.fleet import Fleet
        from provision.cloud.resizing import dissolve

        return dissolve(Fleet(listed))
    from provision.converge.down import take_down

    with scratch_folder() as scratch:
        return take_down(_cluster_of(listed), on_progress or silent, purge=purge, scratch=scratch)


def is_yet_to_be_rented(path: Path) -> bool:
    """Whether this is a cloud file that has no head."""
    from provision.cloud.fleet import Fleet

    listed = _read(path, None)
    return listed.cloud is not None and listed.head.name not in Fleet(listed).census()[0]


def open_cluster(path: str | Path, sudo_password: str | None = None) -> Cluster:
    """For a cloud file, of the machines that its provider lists now."""
    return _cluster_of(_read(path, sudo_password))


def _read(path: str | Path, sudo_password: str | None) -> Inventory:
    from provision.converge.hosts import PASSWORD
    from provision.inventory import read_inventory

    inventory = read_inventory(Path(path))
    if sudo_password is None:
        return inventory
    given = {PASSWORD: sudo_password}
    nodes = (replace(node, variables={**node.variables, **given}) for node in inventory.nodes)
    return replace(inventory, nodes=tuple(nodes))


def _cluster_of(listed: Inventory) -> Cluster:
    from provision.cloud.fleet import Fleet
    from provision.cluster import Cluster

    return Fleet(listed).cluster() if listed.cloud else Cluster(listed)


def _with_machines(
    listed: Inventory,
    converge: Callable[[Cluster], Outcome],
    progress: OnStep,
    *,
    dry_run: bool = False,
) -> Outcome:
    from provision.cloud.fleet import Fleet
    from provision.cloud.resizing import resize

    if listed.cloud:
        return resize(Fleet(listed), converge, progress, dry_run=dry_run)
    return converge(_cluster_of(listed))
