"""A cluster's key pair, security group and floating address.

Nova's key pairs take no tags, and Neutron's come only in a second request. So the mark is in a key
pair's name, and in the others' description.
"""

from collections.abc import Iterator

from provision.cloud.identity import CLUSTER_TAG, Identity
from provision.cloud.openstack.api import Item, OpenStackApi

_GROUPS, _RULES = "/v2.0/security-groups", "/v2.0/security-group-rules"
_ADDRESSES = "/v2.0/floatingips"


class OpenStackAccess:
    def __init__(self, api: OpenStackApi, identity: Identity) -> None:
        self._api, self._identity = api, identity
        self._mark = f"{CLUSTER_TAG}={identity.cluster}"

    def ensure_key_pair(self, *, dry_run: bool) -> Iterator[str]:
        name = self._identity.key_pair
        if name not in self._key_pairs():
            if not dry_run:
                pair = {"name": name, "public_key": self._identity.public_key}
                self._api.post("compute", "/os-keypairs", keypair=pair)
            yield f"Create the key pair {name}"

    def ensure_firewall(self, ssh_from: str, *, dry_run: bool) -> Iterator[str]:
        name, rules = self._identity.firewall, f"to SSH from {ssh_from} and to its own machines"
        if groups := self.groups():
            if self._set_rules(groups[0], ssh_from, dry_run=dry_run):
                yield f"Open the firewall {name} {rules}"
            return
        if not dry_run:
            group = {"name": name, "description": self._mark}
            made = self._api.post("network", _GROUPS, security_group=group)
            self._set_rules(made, ssh_from, dry_run=False)
        yield f"Create the firewall {name}, open {rules}"

    def ensure_address(self, network: Item, head: str | None, *, dry_run: bool) -> Iterator[str]:
        """Reserve a floating address, and give it to the head's server once that has a port."""
        addresses = self.addresses()
        if not addresses:
            if not dry_run:
                wanted = {"floating_network_id": network["id"], "description": self._mark}
                addresses = [self._api.post("network", _ADDRESSES, floatingip=wanted)]
            yield f"Reserve a floating address on {network['name']}"
        if head and addresses and not addresses[0]["port_id"]:
            for port in list(self._api.listed("network", "/v2.0/ports", "ports", device_id=head)):
                if not dry_run:
                    path = f"{_ADDRESSES}/{addresses[0]['id']}"
                    self._api.put("network", path, floatingip={"port_id": port["id"]})
                yield f"Give the head the address {addresses[0]['floating_ip_address']}"
                return

    def groups(self) -> list[Item]:
        return self._own(_GROUPS, "security_groups")

    def addresses(self) -> list[Item]:
        return self._own(_ADDRESSES, "floatingips")

    def clear(self) -> Iterator[str]:
        for group in self.groups():
            self._api.delete("network", f"{_GROUPS}/{group['id']}")
            yield f"Delete the firewall {group['name']}"
        for address in self.addresses():
            self._api.delete("network", f"{_ADDRESSES}/{address['id']}")
            yield f"Release the floating address {address['floating_ip_address']}"
        for name in self._key_pairs():
            self._api.delete("compute", f"/os-keypairs/{name}")
            yield f"Delete the key pair {name}"

    def _set_rules(self, group: Item, ssh_from: str, *, dry_run: bool) -> bool:
        """Whether any had to change."""
        ssh: Item = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
        wanted = [ssh | {"remote_ip_prefix": ssh_from}, {"remote_group_id": group["id"]}]
        rules = [rule for rule in group["security_group_rules"] if rule["direction"] == "ingress"]
        missing = [want for want in wanted if not any(_is(rule, want) for rule in rules)]
        stale = [rule for rule in rules if _is(rule, ssh) and not _is(rule, wanted[0])]
        if not dry_run:
            for rule in stale:
                self._api.delete("network", f"{_RULES}/{rule['id']}")
            for rule in missing:
                ingress = {"security_group_id": group["id"], "direction": "ingress"}
                self._api.post("network", _RULES, security_group_rule=ingress | rule)
        return bool(missing or stale)

    def _key_pairs(self) -> list[str]:
        pairs = self._api.listed("compute", "/os-keypairs", "keypairs")
        names = (pair["keypair"]["name"] for pair in pairs)
        return [name for name in names if name.startswith(self._identity.label)]

    def _own(self, path: str, key: str) -> list[Item]:
        found = self._api.listed("network", path, key, description=self._mark)
        return [item for item in found if item["description"] == self._mark]


def _is(rule: Item, wanted: Item) -> bool:
    return all(rule.get(key) == value for key, value in wanted.items())
