import os

import pytest

import rayrig
from rayrig.open_cluster import open_cluster
from tests.clouds.openstack import PASSWORD


def test_workers_are_reached_through_the_heads_floating_address(openstack, rent):
    path = openstack.file(count=2, public_network="public", image="Debian 12")
    rent(path)
    head, worker = open_cluster(path).inventory.nodes
    assert (head.login.host, head.login.user, str(head.address)) == (
        *("127.0.2.1", "debian", "127.0.1.1"),
    )
    assert (worker.login.host, worker.login.jump) == ("127.0.1.2", head.login)
    assert rent(path).changes == []
    rayrig.down(path)
    assert openstack.resources() == []


def test_a_flavor_with_no_disk_boots_from_a_volume_that_goes_with_it(openstack, rent):
    rent(openstack.file(count=1, size="diskless"))
    ((volume,),) = (server["block_device_mapping_v2"] for server in openstack.items["servers"])
    assert (volume["volume_size"], volume["delete_on_termination"]) == (30, True)


def test_a_quota_makes_the_cluster_smaller_and_throttling_does_not(openstack, rent):
    openstack.quota = 2
    openstack.faults["POST", "servers"] = [(429, "Slow down.")]
    openstack.faults["GET", "servers"] = [(503, "Try again.")]
    outcome = rent(openstack.file(count=3))
    assert list(outcome.failures) == ["node2"]
    assert "Quota exceeded for instances" in outcome.failures["node2"]


def test_a_request_that_may_have_made_a_server_is_not_repeated(openstack, rent):
    openstack.faults["POST", "servers"] = [None, (504, "The gateway gave up.")]
    assert list(rent(openstack.file(count=2)).failures) == ["node1"]


def test_a_server_in_error_is_explained_deleted_and_replaced_by_the_next_up(openstack, rent):
    rent(openstack.file(count=1))
    path, openstack.has_hosts = openstack.file(count=2), False
    assert "No valid host" in rent(path).failures["node1"]
    openstack.has_hosts = True
    assert rent(path).failures == {}
    assert [server["status"] for server in openstack.items["servers"]] == ["ACTIVE"] * 2


def test_of_two_servers_for_one_node_the_younger_is_deleted(openstack, rent):
    rent(path := openstack.file(count=1))
    (first,) = servers = openstack.items["servers"]
    servers.insert(0, first | {"id": "twin", "created": "2999-01-01T00:00:00Z"})
    rent(path)
    assert servers == [first]


def test_credentials_come_from_clouds_yaml_or_are_missed(openstack, monkeypatch, tmp_path):
    path, address = openstack.file(count=1), os.environ["OS_AUTH_URL"]
    monkeypatch.delenv("OS_PASSWORD")
    with pytest.raises(rayrig.InputError, match="OS_PASSWORD is not set"):
        rayrig.up(path, dry_run=True)
    monkeypatch.delenv("OS_AUTH_URL")
    monkeypatch.setenv("OS_CLOUD", "campus")
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(clouds := tmp_path / "clouds.yaml"))
    with pytest.raises(rayrig.InputError, match=r"no clouds\.yaml has that cloud"):
        rayrig.up(path, dry_run=True)
    clouds.write_text(
        f"clouds:\n campus:\n  region_name: RegionOne\n  auth:\n   auth_url: {address}\n"
        f"   application_credential_id: abc\n   application_credential_secret: {PASSWORD}\n"
    )
    assert rayrig.up(path, dry_run=True).changes
    with pytest.raises(rayrig.InputError, match='no compute service in region "Mars"'):
        rayrig.up(openstack.file(count=1, region="Mars"), dry_run=True)
