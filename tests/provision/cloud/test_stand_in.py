"""The OpenStack stand-in refuses what the real services refuse, and with the same status."""

import uuid

import pytest
from keystoneauth1.exceptions import HttpError
from openstack.exceptions import HttpException

from tests.clouds.keystone import DOMAIN, PASSWORD

UNKNOWN = str(uuid.UUID(int=1))


def status_of(request, *arguments, **fields):
    with pytest.raises(HttpException) as refusal:
        request(*arguments, **fields)
    return refusal.value.status_code


def test_key_pairs_servers_and_groups(any_openstack, rent):
    rent(any_openstack.file(count=1))
    cloud = any_openstack.connect()
    compute, network = cloud.compute, cloud.network
    (pair,) = compute.keypairs()
    for name, status in {"rayrig-a.b": 400, pair.name: 409}.items():
        assert status_of(compute.create_keypair, name=name, public_key=pair.public_key) == status

    flavors = {flavor.name: flavor.id for flavor in compute.flavors()}
    private = next(each for each in network.networks() if each.name == "private")
    server = {"name": "a", "flavor_id": flavors["m1.large"], "key_name": pair.name}
    server |= {"image_id": next(cloud.image.images()).id, "networks": [{"uuid": private.id}]}
    for wrong, status in [
        ({"key_name": "unknown"}, 400),
        ({"image_id": UNKNOWN}, 400),
        ({"flavor_id": UNKNOWN}, 400),
        ({"networks": [{"uuid": UNKNOWN}]}, 400),
        ({"security_groups": [{"name": UNKNOWN}]}, 400),
        ({"metadata": {"a/b": "c"}}, 400),
        ({"metadata": {"a": 1}}, 400),
        ({"status": "ACTIVE"}, 400),
        ({"flavor_id": flavors["diskless"]}, 403),
    ]:
        assert status_of(compute.create_server, **server | wrong) == status, wrong

    (group,) = (each for each in network.security_groups() if each.name != "default")
    assert status_of(network.delete_security_group, group) == 409


@pytest.mark.parametrize(
    ("user", "project", "status"),
    [
        ({"domain": {"id": "default"}}, {}, 401),
        ({"password": 123}, {}, 400),
        ({}, {"name": "ml"}, 400),
        ({}, {"name": "ml", "domain": {"id": "default"}}, 401),
    ],
)
def test_logins(any_openstack, user, project, status):
    ada = {"name": "ada", "domain": {"name": DOMAIN}, "password": PASSWORD}
    auth = {"identity": {"methods": ["password"], "password": {"user": ada | user}}}
    auth["scope"] = {"project": project or {"id": any_openstack.project}}
    session, url = any_openstack.connect().session, f"{any_openstack.auth_url}/auth/tokens"
    with pytest.raises(HttpError) as refusal:
        session.post(url, json={"auth": auth}, authenticated=False)
    assert refusal.value.http_status == status
