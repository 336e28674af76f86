"""The machines of one cloud file. The provider's listing is the only record of them."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from ipaddress import ip_address

from provision.cloud.identity import Identity
from provision.cloud.provider import CloudError, Instance, InUseError, Provider
from provision.cloud.spec import HEAD, CloudSpec
from provision.cluster import Cluster
from provision.node import Inventory, Login, Node
from rayrig_common.errors import InputError

POLL_SECONDS = 2
_LEAVE_SECONDS = 600


class Fleet:
    def __init__(self, planned: Inventory) -> None:
        """`planned` is a cloud file as it was read: every node that there may be."""
        assert planned.cloud is not None
        self.planned = planned
        self.spec = replace(planned.cloud, has_jump_host=_has_jump_host(planned.head.login))
        self.identity = Identity.of(self.spec)
        self.provider = open_provider(self.spec, self.identity)
        self.on_listing: Callable[[list[Instance]], None] = lambda _: None
        self.interrupted = threading.Event()  # Ends any wait for a machine, from another thread.

    def listing(self) -> list[Instance]:
        """The cluster's own machines, oldest first. Some may have gone."""
        own = (each for each in self.provider.machines() if each.cluster == self.identity.cluster)
        machines = sorted(own, key=lambda machine: machine.created)
        self.on_listing(machines)
        return machines

    def by_node(self) -> tuple[dict[str, Instance], list[Instance]]:
        """The machine of each node, and those that are left over: broken, twins or too many."""
        nodes: dict[str, Instance] = {}
        surplus = []
        for machine in (machine for machine in self.listing() if machine.state != "gone"):
            is_wanted = machine.name in self.spec.names and machine.name not in nodes
            if is_wanted and machine.state != "broken":
                nodes[machine.name] = machine
            else:
                surplus.append(machine)
        return nodes, surplus

    def free_names(self, taken: Collection[str], workers: int) -> list[str]:
        """The nodes to add, for there to be a head and so many workers."""
        free = [name for name in self.spec.names[1:] if name not in taken]
        lacking = max(0, workers - len(set(taken) - {HEAD}))
        return free[:lacking] if HEAD in taken else [HEAD, *free[:lacking]]

    def cluster(self, machines: Mapping[str, Instance] | None = None) -> Cluster:
        """Of these machines, or of all that there are now."""
        machines = self.by_node()[0] if machines is None else machines
        if HEAD not in machines or machines[HEAD].login is None:
            raise InputError(f"{self.spec.path} has no head running. Start it with `rayrig up`.")
        head = _node(self.planned.head, machines[HEAD], jump_host=None)
        jump_host = head.login if machines[HEAD].is_public else None
        nodes = (
            _node(node, machines[node.name], jump_host)
            for node in self.planned.nodes[1:]
            if node.name in machines and machines[node.name].login
        )
        return Cluster(replace(self.planned, nodes=(head, *nodes)))

    def delete(self, machines: Iterable[Instance]) -> None:
        for machine in machines:
            self.provider.delete(machine)

    def delete_cluster(self) -> tuple[list[Instance], list[str]]:
        """Delete the machines, then what they shared. Gives both.

        It lists again and again: a machine that was only just asked for may show up late.
        """
        deleted: dict[str, Instance] = {}
        deadline = time.monotonic() + _LEAVE_SECONDS
        while time.monotonic() < deadline:
            self.delete(left := [each for each in self.listing() if each.state != "gone"])
            is_news = any(machine.id not in deleted for machine in left)
            deleted |= {machine.id: machine for machine in left}
            try:
                if not left:
                    return list(deleted.values()), self.provider.clear()
            except InUseError:
                pass
            time.sleep(0 if is_news else POLL_SECONDS)
        raise CloudError(
            f"Some machines of {self.spec.path} are still there, or still hold its firewall. "
            "Run `rayrig down` again."
        )

    def other_clusters(self) -> list[str]:
        names = {each.cluster for each in self.provider.machines() if each.state != "gone"}
        return sorted(names - {self.identity.cluster})


def open_provider(spec: CloudSpec, identity: Identity) -> Provider:
    try:
        if spec.provider == "ec2":
            from provision.cloud.ec2.provider import Ec2

            return Ec2(spec, identity)
        if spec.provider == "openstack":
            from provision.cloud.openstack.provider import OpenStack

            return OpenStack(spec, identity)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{spec.path}: {spec.provider} needs the package {error.name}. "
            "Install rayrig with its `cloud` extra: pip install '.[cloud]'"
        ) from None
    from provision.cloud.lab import LabProvider

    return LabProvider(spec, identity)


def _has_jump_host(login: Login) -> bool:
    return bool(login.jump) or any(key.lower() == "proxycommand" for key, _ in login.options)


def _node(planned: Node, machine: Instance, jump_host: Login | None) -> Node:
    """A worker with no public address is reached through the head, if that has one."""
    assert machine.login is not None
    own, given = machine.login, planned.login
    login = replace(
        own,
        user=given.user or own.user,
        jump=given.jump or own.jump or (None if machine.is_public else jump_host),
        options=(*given.options, *own.options),
    )
    address = ip_address(machine.address) if machine.address else None
    return replace(planned, login=login, address=address)
