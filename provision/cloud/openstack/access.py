"""A cluster's key pair, security group and floating address.

Nova's key pairs take no tags, and Neutron's come only in a second request. So the mark is in a key
pair's name, and in the others' description.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

from provision.cloud.identity import CLUSTER_TAG, Identity
from provision.cloud.openstack.api import OpenStackApi, Resource

Rule = Mapping[str, object]

_SSH: Rule = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}


class OpenStackAccess:
    def __init__(self, api: OpenStackApi, identity: Identity) -> None:
        self._api, self._identity = api, identity
        self.key_pair = _without_dot(identity.key_pair)

    def ensure_key_pair(self, *, dry_run: bool) -> Iterator[str]:
        if self.key_pair not in self._key_pairs():
            if not dry_run:
                pair = {"name": self.key_pair, "public_key": self._identity.public_key}
                self._api.create("compute.create_keypair", **pair)
            yield f"Create the key pair {self.key_pair}"

    def ensure_firewall(self, ssh_from: str, *, dry_run: bool) -> Iterator[str]:
        name, rules = self._identity.firewall, f"to SSH from {ssh_from} and to its own machines"
        if groups := self.groups():
            if self._set_rules(groups[0], ssh_from, dry_run=dry_run):
                yield f"Open the firewall {name} {rules}"
            return
        if not dry_run:
            made = self._api.create("network.create_security_group", name=name, **self._mark)
            self._set_rules(made, ssh_from, dry_run=False)
        yield f"Create the firewall {name}, open {rules}"

    def ensure_address(
        self, network: Resource, head: str | None, *, dry_run: bool
    ) -> Iterator[str]:
        """Reserve a floating address, and give it to the head's server once that has a port."""
        address = next(iter(self.addresses()), None)
        if address is None:
            if not dry_run:
                wanted = {"floating_network_id": network.id, **self._mark}
                address = self._api.create("network.create_ip", **wanted)
            yield f"Reserve a floating address on {network.name}"
        if not head or address is None or address.port_id:
            return
        if ports := self._api.call("network.ports", device_id=head):
            if not dry_run:
                self._api.call("network.update_ip", address.id, port_id=ports[0].id)
            yield f"Give the head the address {address.floating_ip_address}"

    def groups(self) -> list[Resource]:
        return self._own("network.security_groups")

    def addresses(self) -> list[Resource]:
        return self._own("network.ips")

    def clear(self) -> Iterator[str]:
        for group in self.groups():
            self._api.call("network.delete_security_group", group.id)
            yield f"Delete the firewall {group.name}"
        for address in self.addresses():
            self._api.call("network.delete_ip", address.id)
            yield f"Release the floating address {address.floating_ip_address}"
        for name in self._key_pairs():
            self._api.call("compute.delete_keypair", name)
            yield f"Delete the key pair {name}"

    @cached_property
    def _mark(self) -> dict[str, str]:
        """With the project, since Neutron lists those of all projects to an administrator."""
        project = self._api.call("session.get_project_id")
        return {"description": f"{CLUSTER_TAG}={self._identity.cluster}", "project_id": project}

    def _own(self, listing: str) -> list[Resource]:
        """The mark is checked here too, since Neutron may ignore a filter."""
        found = self._api.call(listing, **self._mark)
        return [each for each in found if each.description == self._mark["description"]]

    def _set_rules(self, group: Resource, ssh_from: str, *, dry_run: bool) -> bool:
        """Whether any had to change."""
        wanted = [{**_SSH, "remote_ip_prefix": ssh_from}, {"remote_group_id": group.id}]
        rules = [rule for rule in group.security_group_rules if rule["direction"] == "ingress"]
        missing = [want for want in wanted if not any(_is(rule, want) for rule in rules)]
        stale = [rule["id"] for rule in rules if _is(rule, _SSH) and not _is(rule, wanted[0])]
        for rule_id in () if dry_run else stale:
            self._api.call("network.delete_security_group_rule", rule_id)
        for want in () if dry_run else missing:
            rule = {"security_group_id": group.id, "direction": "ingress", **want}
            self._api.create("network.create_security_group_rule", **rule)
        return bool(missing or stale)

    def _key_pairs(self) -> list[str]:
        """Release 0.1.0 kept the dot, on a cloud that let it."""
        pairs = self._api.call("compute.keypairs")
        label = self._identity.label
        return [pair.name for pair in pairs if pair.name.startswith((label, _without_dot(label)))]


def _without_dot(name: str) -> str:
    """Nova refuses one in a key pair's name before its version 2.92. No cluster's name has a _."""
    return name.replace(".", "_")


def _is(rule: Rule, wanted: Rule) -> bool:
    return all(rule.get(key) == value for key, value in wanted.items())
