"""Bringing a cluster up, looking at it, and taking it down."""

from __future__ import annotations

import logging
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from provision.converge.outcome import NodeStep, OnStep, Outcome, silent
from rayrig.open_cluster import cluster_of, open_cluster, read_list
from rayrig_common.errors import InputError, RayrigError
from rayrig_common.scratch import scratch_folder

if TYPE_CHECKING:
    from fabric import ThreadingGroup

    from provision.cluster import Cluster
    from provision.converge.health import Health
    from provision.node import Inventory
    from rayrig.cluster_needs import ClusterNeeds

_log = logging.getLogger(__name__)


def up(
    inventory: str | Path | Sequence[str | Path],
    *,
    dry_run: bool = False,
    sudo_password: str | None = None,
    accept_new_host_keys: bool = False,
    on_progress: Callable[[NodeStep], None] | None = None,
) -> Outcome:
    """Turn the listed nodes into a verified Ray cluster, or repair it.

    Here and in the other functions, several node lists make one cluster.
    For a cloud file, the machines are created first. One dead worker does not stop the others, so
    look at the outcome's `failures`.
    """
    from provision.converge.up import bring_up
    from rayrig.shared_cluster import may_up_set_up

    progress = on_progress or silent

    def converge(cluster: Cluster) -> Outcome:
        cluster.ssh.accepts_changed_keys = accept_new_host_keys
        with scratch_folder() as scratch:
            return bring_up(
                cluster, progress, dry_run=dry_run, scratch=scratch, may_set_up=may_up_set_up
            )

    return _with_machines(read_list(inventory, sudo_password), converge, progress, dry_run=dry_run)


def ensure_up(
    inventory: str | Path | Sequence[str | Path],
    needs: ClusterNeeds,
    *,
    sudo_password: str | None = None,
    on_progress: Callable[[NodeStep], None] | None = None,
) -> Cluster:
    """A working cluster, brought up only if it needs to be. A failed worker is a notice."""
    from provision.converge.remainder import Remainder
    from provision.converge.up import bring_up
    from rayrig.shared_cluster import may_sweep_set_up

    listed, progress = read_list(inventory, sudo_password), on_progress or silent

    def converge(cluster: Cluster, **options: Any) -> Outcome:
        if not listed.cloud:  # Its list changes with each machine that is rented.
            options["may_set_up"] = partial(may_sweep_set_up, libraries=needs.libraries)
        with scratch_folder() as scratch:
            return bring_up(
                cluster, thorough=False, libraries=needs.libraries, scratch=scratch, **options
            )

    # Options for Ray may leave the head without cores, and a cloud returns machines that fail.
    waits = needs.workers or listed.cloud or "rayrig_ray_options" in listed.head.variables
    first = partial(converge, progress=progress, head_first=not waits)
    outcome = _with_machines(listed, first, progress)
    for message in outcome.notices:
        _log.warning(message)
    if failure := outcome.failures.get(listed.head.name):
        raise RayrigError(failure)
    for message in dict.fromkeys(outcome.failures.values()):
        _log.warning(message)
    cluster = cluster_of(listed)
    if outcome.is_partial:
        _log.info("Starting on %s. Other nodes join as they get ready.", listed.head.name)
        cluster.remainder = Remainder(outcome, partial(converge, cluster, progress=silent))
    return cluster


def status(inventory: str | Path | Sequence[str | Path]) -> list[Health]:
    """Each node's services, load and faults, and the head's sweeps. Changes nothing.

    The head's entry lists the queue of sweeps, and those with results that are not fetched.
    """
    from provision.converge.health import check_health
    from rayrig.sweeps.unfetched import unfetched_on_head

    cluster = open_cluster(inventory)
    return [
        replace(node, unfetched=tuple(unfetched_on_head(cluster)))
        if node.role == "head" and not node.unreachable
        else node
        for node in check_health(cluster, ask_sweeps=True)
    ]


def fetch(inventory: str | Path | Sequence[str | Path]) -> list[Path]:
    """Fetch the results that the head still holds, and give the folders that got some.

    A sweep whose run folder is gone, or holds another by now, gets a new folder.
    """
    from rayrig.sweeps.fetch import fetch_all

    return fetch_all(open_cluster(inventory))


def down(
    inventory: str | Path | Sequence[str | Path],
    *,
    purge: bool = False,
    fetch: bool = True,
    force: bool = False,
    sudo_password: str | None = None,
    on_progress: Callable[[NodeStep], None] | None = None,
) -> Outcome:
    """Stop rayrig's services and sweeps. With `purge`, also remove all that `up` added.

    For a cloud file, the machines are deleted instead, with their key pair and firewall.
    Before a purge or a deletion, the head's results are fetched unless `fetch` is off. If that
    fails, RayrigError is raised and nothing is destroyed. Without `force`, InputError is raised if
    sweeps that were started from another computer run or wait there.
    """
    listed = read_list(inventory, sudo_password)
    _check_sweeps(listed, destroys=purge or bool(listed.cloud), force=force)
    fetched = _fetch_before_destroying(listed) if fetch and (purge or listed.cloud) else []
    if listed.cloud:
        from provision.cloud.fleet import Fleet
        from provision.cloud.resizing import delete_cluster
        from rayrig.backends.cloud import UnfetchedNotes

        outcome, notes = delete_cluster(Fleet(listed)), UnfetchedNotes(listed.cloud)
        notes.forget(notes.homes())
        return replace(outcome, fetched=fetched)
    from provision.converge.down import take_down

    with scratch_folder() as scratch:
        outcome = take_down(cluster_of(listed), on_progress or silent, purge=purge, scratch=scratch)
    return replace(outcome, fetched=fetched)


def group(
    inventory: str | Path | Sequence[str | Path], *, sudo_password: str | None = None
) -> ThreadingGroup:
    """A Fabric group of the nodes, in the list's order, for tasks of your own.

    It uses the same keys, jump hosts and pinned host keys as rayrig. A connection's `host` is the
    node's name, and it also has the node's `role` and `hostname`.
    """
    from fabric import ThreadingGroup

    from provision.ssh.connection import NodeConnection

    cluster = open_cluster(inventory, sudo_password)
    cluster.open_jump_hosts(nodes := cluster.inventory.nodes)
    return ThreadingGroup.from_connections(NodeConnection(cluster.connect(node)) for node in nodes)


def is_yet_to_be_rented(path: Path) -> bool:
    """Whether this is a cloud file that has no head."""
    from provision.cloud.fleet import Fleet

    listed = read_list(path, None)
    return listed.cloud is not None and listed.head.name not in Fleet(listed).by_node()[0]


def _check_sweeps(listed: Inventory, *, destroys: bool, force: bool) -> None:
    from provision.converge.settings import settings_of
    from rayrig.shared_cluster import check_down

    if not listed.cloud:
        settings_of(listed)  # Wrong ones are refused before any login.
    try:
        cluster = cluster_of(listed)
    except InputError:  # A cloud file that has no head.
        return
    check_down(cluster, destroys=destroys, force=force)


def _fetch_before_destroying(listed: Inventory) -> list[Path]:
    """A head that does not answer is passed over, unless a sweep from here would be lost."""
    from provision.errors import NodeError
    from rayrig.sweeps.fetch import stop_and_fetch_all

    try:
        cluster = cluster_of(listed)
    except InputError:  # A cloud file that has no head, or one that is stopped.
        _refuse_to_lose_sweeps(listed, f"The head of {listed.path} is not running.")
        return []
    try:
        cluster.connect(cluster.inventory.head).check_login()
    except NodeError as error:
        _refuse_to_lose_sweeps(listed, str(error))
        _log.warning("%s\nAny results that it holds cannot be fetched.", error)
        return []
    try:
        return stop_and_fetch_all(cluster)
    except RayrigError as error:
        raise _refusal(listed, str(error)) from None


def _refuse_to_lose_sweeps(listed: Inventory, why: str) -> None:
    """A purge of plain nodes cannot touch a silent head, but a provider deletes it all the same."""
    from provision.cloud.fleet import Fleet
    from rayrig.backends.cloud import UnfetchedNotes

    if not (listed.cloud and (homes := UnfetchedNotes(listed.cloud).homes())):
        return
    if any(m.name == listed.head.name and m.state != "gone" for m in Fleet(listed).listing()):
        folders = ", ".join(map(str, homes))
        raise _refusal(listed, f"{why}\nIt may hold results for {folders}.") from None


def _refusal(listed: Inventory, why: str) -> RayrigError:
    purge = [] if listed.cloud else ["--purge"]
    command = shlex.join(["rayrig", "down", "-i", str(listed.path), *purge, "--no-fetch"])
    billed = ", and the machines are still billed" if listed.cloud else ""
    return RayrigError(
        f"{why}\nNothing was destroyed{billed}. To go on and lose what is not fetched: {command}"
    )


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
    return converge(cluster_of(listed))
