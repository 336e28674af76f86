"""Clusters with the names and tags that release 0.1.0 gave them."""

import hashlib

import pytest
import yaml

import rayrig
from provision.cloud.fleet import Fleet
from provision.inventory import read_inventory
from rayrig.open_cluster import open_cluster


def released_names(path):
    """The machine's tags, how names begin, and the key pair."""

    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    key = Fleet(read_inventory(path)).identity.public_key
    cluster = f"cloud-{digest(key + str(path))}"
    tags = {"rayrig:cluster": cluster, "rayrig:node": "node0", "rayrig:user": "ubuntu"}
    return (
        tags,
        f"rayrig-{cluster}.",
        {"name": f"rayrig-{cluster}.{digest(key)}", "public_key": key},
    )


@pytest.mark.parametrize("is_private", [False, True])
def test_one_on_ec2_is_kept_by_up_and_removed_by_down(ec2, rent, is_private):
    client, subnet = ec2.client(), ec2.subnet(has_gateway=False) if is_private else None
    tags, label, pair = released_names(path := ec2.file(count=2, network=subnet))
    vpc = ec2.backend.get_subnet(subnet).vpc_id if subnet else ec2.backend.default_vpc.id

    def tagged(kind, *keys):
        pairs = [{"Key": key, "Value": tags[key]} for key in ("rayrig:cluster", *keys)]
        return {"TagSpecifications": [{"ResourceType": kind, "Tags": pairs}]}

    client.import_key_pair(
        KeyName=pair["name"], PublicKeyMaterial=pair["public_key"], **tagged("key-pair")
    )
    group = client.create_security_group(
        GroupName=f"{label}firewall", Description="SSH", VpcId=vpc, **tagged("security-group")
    )
    head = {"ImageId": yaml.safe_load(path.read_text())["image"], "MinCount": 1, "MaxCount": 1}
    head |= {"KeyName": pair["name"], "SecurityGroupIds": [group["GroupId"]]}
    head |= tagged("instance", "rayrig:node", "rayrig:user") | (
        {"SubnetId": subnet} if subnet else {}
    )
    client.run_instances(**head)

    made = [change.node for change in rent(path).changes if change.step.startswith("Create")]
    assert made == ["node1"]
    assert len(rayrig.down(path).changes) == 4
    assert ec2.resources() == []


def test_one_on_openstack_is_found_and_removed_by_down(any_openstack, rent):
    tags, label, pair = released_names(path := any_openstack.file(count=1))
    cloud, mark = any_openstack.connect(), f"rayrig:cluster={tags['rayrig:cluster']}"
    networks = {each.name: each.id for each in cloud.network.networks()}
    any_openstack.add_key_pair_with_dot(pair)
    group = cloud.network.create_security_group(name=f"{label}firewall", description=mark)
    cloud.network.create_ip(floating_network_id=networks["public"], description=mark)
    cloud.compute.create_server(
        name=f"{label}node0",
        metadata=tags,
        key_name=pair["name"],
        image_id=next(cloud.image.images()).id,
        flavor_id=next(each.id for each in cloud.compute.flavors() if each.name == "m1.large"),
        networks=[{"uuid": networks["private"]}],
        security_groups=[{"name": group.id}],
    )
    assert "node0" not in (change.node for change in rent(path).changes)
    assert open_cluster(path).inventory.head.login.user == "ubuntu"
    rayrig.down(path)
    assert any_openstack.resources() == []
