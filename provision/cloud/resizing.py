"""`up` and `down` for a cloud file: first the machines, then as for any node list."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from provision.cloud.booting import CREATE, await_logins, await_running, order
from provision.cloud.fleet import POLL_SECONDS, Fleet
from provision.cloud.provider import CloudError, Instance
from provision.cloud.spec import HEAD
from provision.cluster import Cluster
from provision.converge.health import check_health
from provision.converge.outcome import Change, NodeStep, OnStep, Outcome
from provision.converge.settings import settings_of

DELETE, DRAIN, RENT = "Delete the machine", "Finish its trials", "Get the machines"

Converge = Callable[[Cluster], Outcome]


def resize(
    fleet: Fleet,
    converge: Converge,
    progress: OnStep,
    *,
    workers: int = 0,
    without: Collection[str] = (),
    from_nothing: bool = True,
    dry_run: bool = False,
    on_drained: Callable[[], None] = lambda: None,
) -> Outcome:
    """Have a head and at least so many workers in the cluster, and delete what is left over.

    The nodes in `without` are drained and deleted too. Failures are in the outcome. With
    `from_nothing` off, a cluster that has been taken down meanwhile stays down.
    """
    settings_of(fleet.planned)  # Wrong ones are refused before anything is created.
    with fleet.identity.lock("resize"):
        start = time.monotonic()
        machines, surplus = fleet.by_node()
        if not (from_nothing or HEAD in machines):
            raise CloudError(f"The head of {fleet.spec.path} has gone.")
        surplus += [machines.pop(name) for name in without if name in machines]
        new = fleet.free_names({*machines, *without}, max(workers, fleet.spec.least))
        if new:
            fleet.provider.check()
        outcome = Outcome(tuple(name for name in fleet.spec.names if name in (*machines, *new)))
        _note_shared(fleet, fleet.provider.prepare(dry_run=dry_run), outcome)
        if dry_run:
            outcome.changes += [_creation(fleet, name) for name in new]
        else:
            fleet.delete(machine for machine in surplus if machine.state == "broken")
            machines = _rent(fleet, machines, new, outcome, progress)
        outcome.spend(RENT, time.monotonic() - start)

        if HEAD in machines and not fleet.interrupted.is_set():
            _merge(converge(fleet.cluster(machines)), outcome)
        if HEAD in outcome.failures:
            reason = "The workers cannot form a cluster, for want of the head."
            outcome.fail(dict.fromkeys(outcome.nodes, reason), progress)
            outcome.notices.append(f"To release what was made: rayrig down -i {fleet.spec.path}")
        elif dry_run:
            outcome.changes += _deletions(surplus)
        elif surplus and _await_drained(fleet, machines, surplus, progress):
            on_drained()
            fleet.listing()
            fleet.delete(surplus)
            outcome.changes += _deletions(surplus)
    return outcome


def trim(fleet: Fleet) -> list[str]:
    """Delete the workers above the least, unless a sweep is running. Gives their names."""
    with fleet.identity.lock("resize"):
        workers = [machine for name, machine in fleet.by_node()[0].items() if name != HEAD]
        extra = workers[fleet.spec.least :]
        if not extra or check_health(_head_of(fleet.cluster()), ask_sweeps=True)[0].sweeps:
            return []
        fleet.delete(extra)
    return [machine.name for machine in extra]


def delete_cluster(fleet: Fleet) -> Outcome:
    with fleet.identity.lock("resize"):
        machines, shared = fleet.delete_cluster()
    outcome = Outcome(tuple(machine.name for machine in machines), _deletions(machines))
    _note_shared(fleet, shared, outcome)
    if not outcome.changes and (others := fleet.other_clusters()):
        outcome.notices.append(
            f"{fleet.spec.path} has no machines. Other clusters here are left alone: "
            f"{', '.join(others)}. If one is this file's from before it moved, give it that `name`."
        )
    return outcome


def _rent(
    fleet: Fleet, had: Mapping[str, Instance], new: list[str], outcome: Outcome, progress: OnStep
) -> dict[str, Instance]:
    """Gives the machines that answer, or that have run for too long to be waited for."""
    ids = order(fleet, new, outcome, progress)
    outcome.changes += [_creation(fleet, name) for name in ids]
    young = time.time() - fleet.spec.boot_seconds  # An interrupted `up` may have left them booting.
    ids |= {name: m.id for name, m in had.items() if m.created > young or m.state != "running"}
    await_running(fleet, ids, outcome, progress)
    if ids and HEAD not in outcome.failures:
        _note_shared(fleet, fleet.provider.prepare(), outcome)  # Some of it needs the head.
        await_logins(fleet, ids.keys() - outcome.failures.keys(), outcome, progress)
    machines = fleet.by_node()[0]
    for name in outcome.nodes:
        if name not in machines:
            outcome.fail({name: f"{name} was taken away as it started."}, progress)
    return {n: m for n, m in machines.items() if n in outcome.nodes and n not in outcome.failures}


def _await_drained(
    fleet: Fleet, staying: Mapping[str, Instance], leaving: list[Instance], progress: OnStep
) -> bool:
    """Off the list, a node leaves Ray once its trials have ended. False if interrupted."""
    head = _head_of(fleet.cluster(staying))
    names = {machine.name for machine in leaving} - staying.keys()
    for name in names:
        progress(NodeStep(name, DRAIN))
    while names and names & set(check_health(head)[0].in_ray):
        if fleet.interrupted.wait(POLL_SECONDS):
            return False
    for name in names:
        progress(NodeStep(name, "Released", "done"))
    return True


def _head_of(cluster: Cluster) -> Cluster:
    return Cluster(replace(cluster.inventory, nodes=(cluster.inventory.head,)))


def _creation(fleet: Fleet, name: str) -> Change:
    spec = fleet.spec
    details = (spec.size, spec.image, spec.region, "spot" if spec.spot and name != HEAD else "")
    return Change(name, CREATE, tuple(filter(None, details)))


def _deletions(machines: Iterable[Instance]) -> list[Change]:
    return [Change(machine.name, DELETE) for machine in machines]


def _note_shared(fleet: Fleet, steps: Iterable[str], outcome: Outcome) -> None:
    outcome.changes += [Change(fleet.spec.provider, step) for step in steps]


def _merge(later: Outcome, outcome: Outcome) -> None:
    outcome.changes += later.changes
    outcome.failures |= later.failures
    outcome.notices += later.notices
    outcome.seconds |= later.seconds
