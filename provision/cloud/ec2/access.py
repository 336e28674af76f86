"""A cluster's key pair and security group."""

from collections.abc import Iterator

from provision.cloud.ec2.api import Ec2Api, Item, matching, tagging, tags_of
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
                "import_key_pair",
                KeyName=name,
                PublicKeyMaterial=self._identity.public_key.encode(),
                TagSpecifications=tagging(self._tags, "key-pair"),
                tolerate=("InvalidKeyPair.Duplicate",),
            )
        yield f"Create the key pair {name}"

    def ensure_firewall(self, vpc: str, ssh_from: str, *, dry_run: bool) -> Iterator[str]:
        name = self._identity.firewall
        if self._group(vpc) is None:
            yield f"Create the firewall {name}, open to SSH from {ssh_from} and to its own machines"
            if not dry_run:
                self._api.call(
                    "create_security_group",
                    GroupName=name,
                    Description="SSH, and the machines of one rayrig cluster",
                    VpcId=vpc,
                    TagSpecifications=tagging(self._tags, "security-group"),
                    tolerate=("InvalidGroup.Duplicate",),
                )
                self._set_rules(self._await_group(vpc), ssh_from, dry_run=False)
        elif self._set_rules(self._await_group(vpc), ssh_from, dry_run=dry_run):
            yield f"Open the firewall {name} to SSH from {ssh_from} and to its own machines"

    def firewall_id(self, vpc: str) -> str:
        return str(self._await_group(vpc)["GroupId"])

    def clear(self) -> Iterator[str]:
        for group in self._groups():
            gone = ("InvalidGroup.NotFound",)
            self._api.call("delete_security_group", GroupId=group["GroupId"], tolerate=gone)
            yield f"Delete the firewall {group['GroupName']}"
        for name in self._key_pairs():
            self._api.call("delete_key_pair", KeyName=name)
            yield f"Delete the key pair {name}"

    def _set_rules(self, group: Item, ssh_from: str, *, dry_run: bool) -> bool:
        """Whether any had to change."""
        own = group["GroupId"]
        ssh = (rule for rule in group["IpPermissions"] if rule.get("ToPort") == 22)
        sources = {each["CidrIp"] for rule in ssh for each in rule["IpRanges"]}
        wide_open = (rule for rule in group["IpPermissions"] if rule["IpProtocol"] == "-1")
        trusted = {each.get("GroupId") for rule in wide_open for each in rule["UserIdGroupPairs"]}
        changes = [("revoke", _ssh_rule(source)) for source in sources - {ssh_from}]
        if ssh_from not in sources:
            changes.append(("authorize", _ssh_rule(ssh_from)))
        if own not in trusted:
            changes.append(
                ("authorize", {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": own}]})
            )
        for verb, rule in () if dry_run else changes:
            self._api.call(
                f"{verb}_security_group_ingress",
                GroupId=own,
                IpPermissions=[rule],
                tolerate=("InvalidPermission.Duplicate", "InvalidPermission.NotFound"),
            )
        return bool(changes)

    def _await_group(self, vpc: str) -> Item:
        def find() -> Item:
            if (group := self._group(vpc)) is None:
                raise TransientError(
                    f"EC2 lists no security group {self._identity.firewall} with rayrig's tag. "
                    "If another has that name, give the cluster another `name`."
                )
            return group

        return with_retries(find)

    def _group(self, vpc: str) -> Item | None:
        return next((group for group in self._groups() if group.get("VpcId") == vpc), None)

    def _groups(self) -> list[Item]:
        return self._own("describe_security_groups", "SecurityGroups")

    def _key_pairs(self) -> list[str]:
        return [pair["KeyName"] for pair in self._own("describe_key_pairs", "KeyPairs")]

    def _own(self, method: str, key: str) -> list[Item]:
        """The tag is checked here too, since some clouds that speak EC2 ignore filters."""
        cluster = self._identity.cluster
        found = self._api.call(method, Filters=matching(f"tag:{CLUSTER_TAG}", cluster)).get(key, ())
        return [item for item in found if tags_of(item).get(CLUSTER_TAG) == cluster]


def _ssh_rule(source: str) -> Item:
    return {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": source}]}
