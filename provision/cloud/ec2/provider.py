"""EC2's instances as a cluster's machines."""

import hashlib
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import Any
from xml.etree.ElementTree import Element

from provision.cloud.ec2.access import Ec2Access
from provision.cloud.ec2.api import Ec2Api, matching, tagging, tags_of
from provision.cloud.ec2.offer import Ec2Offer, look_up
from provision.cloud.identity import CLUSTER_TAG, NODE_TAG, USER_TAG, Identity
from provision.cloud.provider import DISK_GB, CloudError, Instance, NoRoomError, State
from provision.cloud.spec import HEAD, CloudSpec
from rayrig_common.errors import InputError

_PAGE = 100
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
        request = self._request(HEAD, spot=False)
        try:
            self._api.call("RunInstances", DryRun=True, tolerate=("DryRunOperation",), **request)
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
        instances = self._api.listed(
            "DescribeInstances",
            "reservationSet/item/instancesSet",
            Filter=matching("tag-key", CLUSTER_TAG),
            MaxResults=_PAGE,
        )
        return [self._machine(each) for each in instances if NODE_TAG in tags_of(each)]

    def create(self, name: str, *, spot: bool) -> str:
        """EC2 may not list an instance for a while, but gives it again for the same token.

        So the tokens follow from the request. One whose instance has gone is passed over.
        """
        request = self._request(name, spot=spot)
        request["KeyName"] = self._identity.key_pair
        request["SecurityGroupId"] = [self._access.firewall_id(self._offer.vpc)]
        generations = count()
        while True:
            token = hashlib.sha256(f"{request} {next(generations)}".encode()).hexdigest()
            spent = ("IdempotentInstanceTerminated",)
            answer = self._api.call("RunInstances", ClientToken=token, tolerate=spent, **request)
            instance = answer.find("instancesSet/item")
            if instance is not None and _state(instance) != "gone":
                return instance.findtext("instanceId", "")

    def delete(self, machine: Instance) -> None:
        gone = ("InvalidInstanceID.NotFound",)
        self._api.call("TerminateInstances", InstanceId=[machine.id], tolerate=gone)

    def clear(self) -> list[str]:
        return list(self._access.clear())

    @cached_property
    def _offer(self) -> Ec2Offer:
        return look_up(self._api, self._spec)

    def _request(self, name: str, *, spot: bool) -> dict[str, Any]:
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
            "SubnetId": spec.network,
            "BlockDeviceMapping": [{"DeviceName": offer.root_device, "Ebs": volume}],
            "InstanceMarketOptions": {"MarketType": "spot"} if spot else None,
            "MetadataOptions": {"HttpTokens": "required"},
            "TagSpecification": tagging(tags, "instance", "volume", "network-interface"),
        }

    def _machine(self, instance: Element) -> Instance:
        tags, instance_id = tags_of(instance), instance.findtext("instanceId", "")
        public, private = instance.findtext("ipAddress"), instance.findtext("privateIpAddress")
        host = public or private
        return Instance(
            id=instance_id,
            cluster=tags.get(CLUSTER_TAG, ""),
            name=tags[NODE_TAG],
            state=_state(instance),
            created=datetime.fromisoformat(instance.findtext("launchTime", "")).timestamp(),
            size=instance.findtext("instanceType", ""),
            spot=instance.findtext("instanceLifecycle") == "spot",
            login=self._identity.login(host, tags.get(USER_TAG), instance_id) if host else None,
            address=private or None,
            is_public=bool(public),
            trouble=instance.findtext("stateReason/message", ""),
        )


def _state(instance: Element) -> State:
    return _STATES.get(instance.findtext("instanceState/name", ""), "starting")
