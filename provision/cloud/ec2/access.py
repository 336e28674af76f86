"""A cluster's key pair and security group."""

import base64
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from provision.cloud.ec2.api import Ec2Api, matching, tagging, tags_of
from provision.cloud.identity import CLUSTER_TAG, Identity
from provision.cloud.retrying import TransientError, with_retries


class Ec2Access:
    def __init__(self, api: Ec2Api, identity: Identity) -> None:
        self._api, self._identity = api, identity
        self._tags = {CLUSTER_TAG: identity.cluster}

    def ensure_key_pair(self, *, dry_run: bool) -> Iterator[str]:
        name = self._identity.key_pair
        if name in self._key_pairs():
            return
        if not dry_run:
            self._api.call(
                "ImportKeyPair",
                KeyName=name,
                PublicKeyMaterial=base64.b64encode(self._identity.public_key.encode()).decode(),
                TagSpecification=tagging(self._tags, "key-pair"),
                tolerate=("InvalidKeyPair.Duplicate",),
            )
        yield f"Create the key pair {name}"

    def ensure_firewall(self, vpc: str, ssh_from: str, *, dry_run: bool) -> Iterator[str]:
        name = self._identity.firewall
        if self._group(vpc) is None:
            yield f"Create the firewall {name}, open to SSH from {ssh_from} and to its own machines"
            if not dry_run:
                self._api.call(
                    "CreateSecurityGroup",
                    GroupName=name,
                    GroupDescription="SSH, and the machines of one rayrig cluster",
                    VpcId=vpc,
                    TagSpecification=tagging(self._tags, "security-group"),
                    tolerate=("InvalidGroup.Duplicate",),
                )
                self._set_rules(self._await_group(vpc), ssh_from, dry_run=False)
        elif self._set_rules(self._await_group(vpc), ssh_from, dry_run=dry_run):
            yield f"Open the firewall {name} to SSH from {ssh_from} and to its own machines"

    def firewall_id(self, vpc: str) -> str:
        return self._await_group(vpc).findtext("groupId", "")

    def clear(self) -> Iterator[str]:
        for group in self._groups():
            gone = ("InvalidGroup.NotFound",)
            self._api.call("DeleteSecurityGroup", GroupId=group.findtext("groupId"), tolerate=gone)
            yield f"Delete the firewall {group.findtext('groupName')}"
        for name in self._key_pairs():
            self._api.call("DeleteKeyPair", KeyName=name)
            yield f"Delete the key pair {name}"

    def _set_rules(self, group: Element, ssh_from: str, *, dry_run: bool) -> bool:
        """Whether any had to change."""
        own = group.findtext("groupId")
        rules = "ipPermissions/item"
        sources = {cidr.text for cidr in group.findall(f"{rules}[toPort='22']/ipRanges/*/cidrIp")}
        changes = [("Revoke", _ssh_rule(source)) for source in sources - {ssh_from}]
        if ssh_from not in sources:
            changes.append(("Authorize", _ssh_rule(ssh_from)))
        if group.find(f"{rules}[ipProtocol='-1']/groups/item[groupId='{own}']") is None:
            changes.append(("Authorize", {"IpProtocol": "-1", "Groups": [{"GroupId": own}]}))
        for verb, rule in () if dry_run else changes:
            self._api.call(
                f"{verb}SecurityGroupIngress",
                GroupId=own,
                IpPermissions=[rule],
                tolerate=("InvalidPermission.Duplicate", "InvalidPermission.NotFound"),
            )
        return bool(changes)

    def _await_group(self, vpc: str) -> Element:
        def find() -> Element:
            if (group := self._group(vpc)) is None:
                raise TransientError(
                    f"EC2 lists no security group {self._identity.firewall} with rayrig's tag. "
                    "If another has that name, give the cluster another `name`."
                )
            return group

        return with_retries(find)

    def _group(self, vpc: str) -> Element | None:
        return next((group for group in self._groups() if group.findtext("vpcId") == vpc), None)

    def _groups(self) -> list[Element]:
        return self._own("DescribeSecurityGroups", "securityGroupInfo")

    def _key_pairs(self) -> list[str]:
        return [pair.findtext("keyName", "") for pair in self._own("DescribeKeyPairs", "keySet")]

    def _own(self, action: str, path: str) -> list[Element]:
        """The tag is checked here too, since some clouds that speak EC2 ignore filters."""
        cluster = self._identity.cluster
        found = self._api.listed(action, path, Filter=matching(f"tag:{CLUSTER_TAG}", cluster))
        return [item for item in found if tags_of(item).get(CLUSTER_TAG) == cluster]


def _ssh_rule(source: str | None) -> dict[str, object]:
    return {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": source}]}
