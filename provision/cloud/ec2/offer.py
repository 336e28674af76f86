"""The image, size and network of a cloud file, looked up in its region."""

from dataclasses import dataclass
from typing import Any

from provision.cloud.ec2.api import Ec2Api, Item, matching
from provision.cloud.provider import usual_user
from provision.cloud.spec import CloudSpec
from rayrig_common.errors import InputError

_USERS = {"debian": "admin", "rocky": "rocky", "almalinux": "ec2-user", "rhel": "ec2-user"}

_NO_IMAGE = ("InvalidAMIID.NotFound", "InvalidAMIID.Malformed", "InvalidAMIID.Unavailable")
_NO_SIZE = ("InvalidInstanceType",)
_NO_SUBNET = ("InvalidSubnetID.NotFound", "InvalidSubnetID.Malformed")


@dataclass(frozen=True)
class Ec2Offer:
    vpc: str
    is_public: bool  # Whether a public address in its subnet can be reached.
    user: str  # The login that the image's makers give it.
    root_device: str
    image_gb: int


def look_up(api: Ec2Api, spec: CloudSpec) -> Ec2Offer:
    """Raises InputError with all that is wrong."""

    def first(method: str, key: str, **arguments: Any) -> Item:
        return next(iter(api.call(method, **arguments).get(key, ())), {})

    image = first("describe_images", "Images", ImageIds=[spec.image], tolerate=_NO_IMAGE)
    size = first(
        "describe_instance_types", "InstanceTypes", InstanceTypes=[spec.size], tolerate=_NO_SIZE
    )
    if spec.network:
        network = first(
            "describe_subnets", "Subnets", SubnetIds=[spec.network], tolerate=_NO_SUBNET
        )
    else:
        network = first("describe_vpcs", "Vpcs", Filters=matching("is-default", "true"))

    problems = []
    if not image:
        problems.append(f'has no image "{spec.image}". Give the AMI id for this very region.')
    if not size:
        problems.append(f'has no size "{spec.size}". Give an instance type, such as c7i.xlarge.')
    if not network and spec.network:
        problems.append(f'has no subnet "{spec.network}". Give a subnet\'s id as `network`.')
    elif not network:
        problems.append("has no default VPC. Give a subnet's id as `network`.")
    if (
        image
        and size
        and image["Architecture"] not in size["ProcessorInfo"]["SupportedArchitectures"]
    ):
        problems.append(
            f"cannot run {spec.image} on {spec.size}: the image is for "
            f"{image['Architecture']}. Change one of them."
        )
    if problems:
        raise InputError("\n".join(f"{spec.path}: EC2 in {spec.region} {p}" for p in problems))
    volumes = (device["Ebs"] for device in image.get("BlockDeviceMappings", ()) if "Ebs" in device)
    return Ec2Offer(
        vpc=network["VpcId"],
        is_public=not spec.network or _has_internet_gateway(api, network),
        user=usual_user(image.get("Name", ""), _USERS),
        root_device=image.get("RootDeviceName") or "/dev/sda1",
        image_gb=next((volume.get("VolumeSize", 0) for volume in volumes), 0),
    )


def _has_internet_gateway(api: Ec2Api, subnet: Item) -> bool:
    """By its own route table, or else its VPC's main one."""
    in_vpc, forbidden = matching("vpc-id", subnet["VpcId"]), ("UnauthorizedOperation",)
    answer = api.call("describe_route_tables", Filters=in_vpc, tolerate=forbidden)
    tables = {
        "main" if link.get("Main") else link.get("SubnetId"): table
        for table in answer.get("RouteTables", ())
        for link in table["Associations"]
    }
    if not (table := tables.get(subnet["SubnetId"], tables.get("main"))):
        return True  # This user may not see the tables, and most subnets that are named have one.
    return any(route.get("GatewayId", "").startswith("igw-") for route in table["Routes"])
