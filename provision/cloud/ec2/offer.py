"""The image, size and network of a cloud file, looked up in its region."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

from provision.cloud.ec2.api import Ec2Api, matching
from provision.cloud.spec import CloudSpec
from rayrig_common.errors import InputError

_NO_IMAGE = ("InvalidAMIID.NotFound", "InvalidAMIID.Malformed", "InvalidAMIID.Unavailable")
_NO_SUBNET = ("InvalidSubnetID.NotFound", "InvalidSubnetID.Malformed")


@dataclass(frozen=True)
class Ec2Offer:
    vpc: str
    user: str  # The login that the image's makers give it.
    root_device: str
    image_gb: int


def look_up(api: Ec2Api, spec: CloudSpec) -> Ec2Offer:
    """Raises InputError with all that is wrong."""
    image = api.call("DescribeImages", ImageId=[spec.image], tolerate=_NO_IMAGE).find("*/item")
    size = api.call(
        "DescribeInstanceTypes", InstanceType=[spec.size], tolerate=("InvalidInstanceType",)
    ).find("*/item")
    if spec.network:
        network = api.call("DescribeSubnets", SubnetId=[spec.network], tolerate=_NO_SUBNET)
    else:
        network = api.call("DescribeVpcs", Filter=matching("is-default", "true"))
    vpc = network.findtext("*/item/vpcId")

    problems = []
    if image is None:
        problems.append(f'has no image "{spec.image}". Give the AMI id for this very region.')
    if size is None:
        problems.append(f'has no size "{spec.size}". Give an instance type, such as c7i.xlarge.')
    if vpc is None and spec.network:
        problems.append(f'has no subnet "{spec.network}". Give a subnet\'s id as `network`.')
    elif vpc is None:
        problems.append("has no default VPC. Give a subnet's id as `network`.")
    if image is not None and size is not None and not _runs_on(image, size):
        problems.append(
            f"cannot run {spec.image} on {spec.size}: the image is for "
            f"{image.findtext('architecture')}. Change one of them."
        )
    if problems or image is None or vpc is None:
        raise InputError("\n".join(f"{spec.path}: EC2 in {api.region} {p}" for p in problems))
    return Ec2Offer(
        vpc=vpc,
        user="admin" if "debian" in image.findtext("name", "").lower() else "ubuntu",
        root_device=image.findtext("rootDeviceName") or "/dev/sda1",
        image_gb=int(image.findtext("blockDeviceMapping/item/ebs/volumeSize") or 0),
    )


def _runs_on(image: Element, size: Element) -> bool:
    supported = size.findall("processorInfo/supportedArchitectures/item")
    return image.findtext("architecture") in (item.text for item in supported)
