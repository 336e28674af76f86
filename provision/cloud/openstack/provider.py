"""OpenStack's servers as a cluster's machines."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from ipaddress import ip_address

from provision.cloud.identity import CLUSTER_TAG, NODE_TAG, USER_TAG, Identity
from provision.cloud.openstack.access import OpenStackAccess
from provision.cloud.openstack.api import OpenStackApi, Resource
from provision.cloud.openstack.offer import OpenStackOffer, look_up
from provision.cloud.provider import DISK_GB, CloudError, Instance, State
from provision.cloud.spec import HEAD, CloudSpec

_SIZE_TAG = "rayrig:size"
_NOT_RESERVED = (
    " Check that the lease is active and has a node to spare, and that `reservation` is the id of"
    " its reservation, not of the lease itself."
)
_STATES: dict[str, State] = {
    "ACTIVE": "running",
    "MIGRATING": "running",
    "ERROR": "broken",
    **dict.fromkeys(("DELETED", "SOFT_DELETED"), "gone"),
    **dict.fromkeys(("SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED"), "stopped"),
}


class OpenStack:
    def __init__(self, spec: CloudSpec, identity: Identity) -> None:
        self._spec, self._identity = spec, identity
        self._api = OpenStackApi(spec)
        self._access = OpenStackAccess(self._api, identity)

    def check(self) -> None:
        _ = self._offer

    def prepare(self, *, dry_run: bool = False) -> list[str]:
        network = self._offer.public_network
        changes = [
            *self._access.ensure_key_pair(dry_run=dry_run),
            *self._access.ensure_firewall(self._spec.ssh_from, dry_run=dry_run),
        ]
        if network is not None:
            head = (self._identity.cluster, HEAD, "running")
            ids = (m.id for m in self.machines() if (m.cluster, m.name, m.state) == head)
            changes += self._access.ensure_address(network, next(ids, None), dry_run=dry_run)
        return changes

    def machines(self) -> list[Instance]:
        servers = self._api.call("compute.servers", name="^rayrig-")
        # Nova learns of a floating address only some time after Neutron.
        addresses = self._access.addresses() if self._spec.public_network else []
        floating = {each.fixed_ip_address: each.floating_ip_address for each in addresses}
        return [self._machine(each, floating) for each in servers if NODE_TAG in each.metadata]

    def create(self, name: str, *, spot: bool) -> str:
        offer, identity, reservation = self._offer, self._identity, self._spec.reservation
        tags = {CLUSTER_TAG: identity.cluster, NODE_TAG: name}
        server = self._api.create(
            "compute.create_server",
            name=identity.label + name,
            metadata=tags | {USER_TAG: offer.user, _SIZE_TAG: offer.flavor.name},
            flavor_id=offer.flavor.id,
            key_name=self._access.key_pair,
            networks=[{"uuid": offer.network.id}],
            security_groups=[{"name": group.id} for group in self._access.groups()[:1]],
            **self._disk(),
            **({"scheduler_hints": {"reservation": reservation}} if reservation else {}),
        )
        return str(server.id)

    def delete(self, machine: Instance) -> None:
        self._api.call("compute.delete_server", machine.id)

    def clear(self) -> list[str]:
        return list(self._access.clear())

    @cached_property
    def _offer(self) -> OpenStackOffer:
        return look_up(self._api, self._spec)

    def _disk(self) -> dict[str, object]:
        """The flavor's own disk, unless it has none or the file gives a size."""
        image = self._offer.image.id
        if self._offer.flavor.disk and not self._spec.disk:
            return {"image_id": image}
        volume = {
            "boot_index": 0,
            "uuid": image,
            "source_type": "image",
            "destination_type": "volume",
            "volume_size": self._spec.disk or DISK_GB,
            "delete_on_termination": True,
        }
        return {"block_device_mapping": [volume]}

    def _machine(self, server: Resource, floating: Mapping[str, str]) -> Instance:
        tags = server.metadata
        fixed = (
            address["addr"]
            for network in server.addresses.values()
            for address in network
            if address["version"] == 4 and address.get("OS-EXT-IPS:type") != "floating"
        )
        address = next(fixed, None)
        host = address and floating.get(address, address)
        is_leaving = server.task_state == "deleting"
        return Instance(
            id=server.id,
            cluster=tags.get(CLUSTER_TAG, ""),
            name=tags[NODE_TAG],
            state="gone" if is_leaving else _STATES.get(server.status, "starting"),
            created=datetime.fromisoformat(server.created_at).timestamp(),
            size=tags.get(_SIZE_TAG, ""),
            login=self._identity.login(host, tags.get(USER_TAG), server.id) if host else None,
            address=address,
            is_public=bool(host) and (host != address or ip_address(str(host)).is_global),
            trouble=self._trouble(server) if server.status == "ERROR" else "",
        )

    def _trouble(self, server: Resource) -> str:
        """Nova's listing has the faults of only one cell. Asking for the server gives any."""
        if not server.fault:
            with suppress(CloudError):  # It may have gone meanwhile.
                server = self._api.call("compute.get_server", server.id)
        reason: str = (server.fault or {}).get("message", "").strip()
        is_unreserved = self._spec.reservation and reason.startswith("No valid host")
        return reason + _NOT_RESERVED if is_unreserved else reason
