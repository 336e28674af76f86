"""Asking for machines, and waiting until they can be logged in to."""

import time
from collections.abc import Collection, Iterator, Mapping

from provision.cloud.fleet import POLL_SECONDS, Fleet
from provision.cloud.provider import CloudError, Instance
from provision.cloud.spec import HEAD
from provision.cluster import Remote
from provision.converge.outcome import NodeStep, OnStep, Outcome
from provision.errors import NodeError

CREATE, START, BOOT = "Create the machine", "Wait for the machine", "Wait for SSH"
# On a first boot, sshd answers while cloud-init still sets up the user and apt.
_SETTLED = "! command -v cloud-init || cloud-init status --wait || true"


def order(fleet: Fleet, names: list[str], outcome: Outcome, progress: OnStep) -> dict[str, str]:
    """Gives the ids of the machines that were granted, by name. It stops at the first refusal."""
    ids = {}
    for index, name in enumerate(names):
        progress(NodeStep(name, CREATE))
        try:
            ids[name] = fleet.provider.create(name, spot=fleet.spec.spot and name != HEAD)
        except CloudError as error:
            message = f"No machine for {', '.join(names[index:])}. {error}"
            outcome.fail(dict.fromkeys(names[index:], message), progress)
            break
    return ids


def await_running(fleet: Fleet, ids: Mapping[str, str], outcome: Outcome, progress: OnStep) -> None:
    """Until the provider says that each runs, or never will."""
    waiting = dict(ids)
    for _ in _rounds(fleet, waiting, START, progress):
        listed = {machine.id: machine for machine in fleet.listing()}
        for machine in (listed[each] for each in list(waiting.values()) if each in listed):
            if machine.state not in ("starting", "running"):
                outcome.fail({machine.name: _why_not(machine)}, progress)
            if machine.name in outcome.failures or (machine.state == "running" and machine.login):
                del waiting[machine.name]
    outcome.fail({name: f"{name} is still starting.{_late(fleet)}" for name in waiting}, progress)


def await_logins(fleet: Fleet, names: Collection[str], outcome: Outcome, progress: OnStep) -> None:
    """A refusal is waited out too: sshd may start before the key is in place."""

    def log_in(remote: Remote) -> None:
        remote.run(["sh", "-c", _SETTLED], timeout=fleet.spec.boot_seconds)

    waiting = dict.fromkeys(names, "")
    for _ in _rounds(fleet, waiting, BOOT, progress):
        cluster = fleet.cluster()  # A machine that is taken away meanwhile is not waited for.
        nodes = [node for node in cluster.inventory.nodes if node.name in waiting]
        answers = cluster.on_each(log_in, nodes)
        waiting.clear()
        waiting |= {name: str(no) for name, no in answers.items() if isinstance(no, NodeError)}
    outcome.fail({name: why + _late(fleet) for name, why in waiting.items()}, progress)


def _rounds(fleet: Fleet, waiting: Collection[str], title: str, progress: OnStep) -> Iterator[None]:
    """Goes on while there is time and someone is waited for."""
    deadline = time.monotonic() + fleet.spec.boot_seconds
    for name in waiting:
        progress(NodeStep(name, title))
    while waiting:
        yield
        if not waiting or time.monotonic() > deadline or fleet.interrupted.wait(POLL_SECONDS):
            return


def _why_not(machine: Instance) -> str:
    if machine.state == "stopped":
        return f"{machine.name} ({machine.id}) is stopped. Start it, or run `rayrig down`."
    return f"{machine.name} did not start: {machine.trouble or 'the provider gave no reason'}"


def _late(fleet: Fleet) -> str:
    return f" It has had {fleet.spec.boot_seconds} s; for a slow cloud, raise `boot_seconds`."
