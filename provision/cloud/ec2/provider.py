"""EC2's instances as a cluster's machines."""

import hashlib
import logging
from functools import cached_property
from ipaddress import IPv4Network
from itertools import count

from provision.cloud.ec2.access import Ec2Access
from provision.cloud.ec2.api import Ec2Api, Item, matching, tagging, tags_of
from provision.cloud.ec2.offer import Ec2Offer, look_up
from provision.cloud.identity import CLUSTER_TAG, NODE_TAG, USER_TAG, Identity
from provision.cloud.provider import DISK_GB, CloudError, Instance, NoRoomError, State
from provision.cloud.spec import HEAD, CloudSpec
from rayrig_common.errors import InputError

_log = logging.getLogger("rayrig.cloud")

_PAGE = 100
_PRIVATE_RANGES = ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16")
_STATES: dict[str, State] = {
    "pending": "starting",
    "running": "running",
    "stopping": "stopped",
    "stopped": "stopped",
    "shutting-down": "gone",
    "terminated": "gone",
}


class Ec2:
    def __init__(self, spec: CloudSpec, identity: Identity) -> None:
        self._spec, self._identity = spec, identity
        self._api = Ec2Api(spec)
        self._access = Ec2Access(self._api, identity)

    def check(self) -> None:
        request = self._request(HEAD, [], spot=False)
        if not (self._offer.is_public or self._has_private_route()):
            # No refusal, since EC2 cannot tell whether this machine is on a VPN.
            _log.warning(
                f"{self._spec.path}: {self._spec.network} has no route to an internet gateway, so "
                "its machines can be reached only from within the VPC or through a VPN. If you "
                "have neither, press Ctrl-C, run `rayrig down`, and give a public subnet as "
                "`network`. Otherwise, give the range that you connect from, as in "
                "`ssh_from: 10.0.0.0/8`."
            )
        try:
            self._api.call("run_instances", DryRun=True, tolerate=("DryRunOperation",), **request)
        except NoRoomError:
            raise
        except CloudError as error:
            raise InputError(f"{self._spec.path}: {error}") from None

    def prepare(self, *, dry_run: bool = False) -> list[str]:
        vpc = self._offer.vpc
        return [
            *self._access.ensure_key_pair(dry_run=dry_run),
            *self._access.ensure_firewall(vpc, self._spec.ssh_from, dry_run=dry_run),
        ]

    def machines(self) -> list[Instance]:
        tagged, paging = matching("tag-key", CLUSTER_TAG), {"PageSize": _PAGE}
        answer = self._api.call("describe_instances", Filters=tagged, PaginationConfig=paging)
        instances = (
            each for group in answer.get("Reservations", ()) for each in group["Instances"]
        )
        return [self._machine(each) for each in instances if NODE_TAG in tags_of(each)]

    def create(self, name: str, *, spot: bool) -> str:
        """EC2 may not list an instance for a while, but gives it again for the same token.

        So the tokens follow from the request. One whose instance has gone is passed over.
        """
        request = self._request(name, [self._access.firewall_id(self._offer.vpc)], spot=spot)
        request["KeyName"] = self._identity.key_pair
        generations = count()
        while True:
            token = hashlib.sha256(f"{request} {next(generations)}".encode()).hexdigest()
            spent = ("IdempotentInstanceTerminated",)
            answer = self._api.call("run_instances", ClientToken=token, tolerate=spent, **request)
            if answer and _state(instance := answer["Instances"][0]) != "gone":
                return str(instance["InstanceId"])

    def delete(self, machine: Instance) -> None:
        gone = ("InvalidInstanceID.NotFound",)
        self._api.call("terminate_instances", InstanceIds=[machine.id], tolerate=gone)

    def clear(self) -> list[str]:
        return list(self._access.clear())

    @cached_property
    def _offer(self) -> Ec2Offer:
        return look_up(self._api, self._spec)

    def _request(self, name: str, groups: list[str], *, spot: bool) -> Item:
        spec, offer = self._spec, self._offer
        tags = {"Name": self._identity.label + name, CLUSTER_TAG: self._identity.cluster}
        tags |= {NODE_TAG: name, USER_TAG: offer.user}
        volume = {
            "VolumeSize": spec.disk or max(DISK_GB, offer.image_gb),
            "VolumeType": "gp3",
            "DeleteOnTermination": True,
        }
        return {
            "ImageId": spec.image,
            "InstanceType": spec.size,
            "MinCount": 1,
            "MaxCount": 1,
            **self._network(groups),
            "BlockDeviceMappings": [{"DeviceName": offer.root_device, "Ebs": volume}],
            **({"InstanceMarketOptions": {"MarketType": "spot"}} if spot else {}),
            "MetadataOptions": {"HttpTokens": "required"},
            "TagSpecifications": tagging(tags, "instance", "volume", "network-interface"),
        }

    def _network(self, groups: list[str]) -> Item:
        """Outside the default subnets, a public address may have to be asked for."""
        if not self._spec.network:
            return {"SecurityGroupIds": groups}
        interface = {"DeviceIndex": 0, "SubnetId": self._spec.network, "Groups": groups}
        if self._offer.is_public and not _is_private(self._spec.ssh_from):
            interface["AssociatePublicIpAddress"] = True
        return {"NetworkInterfaces": [interface]}

    def _has_private_route(self) -> bool:
        """Whether the file tells of a way to private addresses, or the cluster is up on them."""
        spec, running = self._spec, (self._identity.cluster, "running")
        if spec.has_jump_host or _is_private(spec.ssh_from):
            return True
        return any((machine.cluster, machine.state) == running for machine in self.machines())

    def _machine(self, instance: Item) -> Instance:
        tags, instance_id = tags_of(instance), instance["InstanceId"]
        public, private = instance.get("PublicIpAddress"), instance.get("PrivateIpAddress")
        host = public or private
        return Instance(
            id=instance_id,
            cluster=tags.get(CLUSTER_TAG, ""),
            name=tags[NODE_TAG],
            state=_state(instance),
            created=instance["LaunchTime"].timestamp(),
            size=instance["InstanceType"],
            spot=instance.get("InstanceLifecycle") == "spot",
            login=self._identity.login(host, tags.get(USER_TAG), instance_id) if host else None,
            address=private or None,
            is_public=bool(public),
            trouble=instance.get("StateReason", {}).get("Message", ""),
        )


def _is_private(addresses: str) -> bool:
    return any(IPv4Network(addresses).subnet_of(IPv4Network(each)) for each in _PRIVATE_RANGES)


def _state(instance: Item) -> State:
    return _STATES.get(instance["State"]["Name"], "starting")
