from types import SimpleNamespace

import pytest

import rayrig
from provision.cloud.openstack.offer import OpenStackOffer
from rayrig.open_cluster import open_cluster

RESERVATION = "0f8fad5b-d9cb-469f-a165-70867728950e"
CHAMELEON = {"image": "CC-Ubuntu24.04", "size": "baremetal", "reservation": RESERVATION}


def test_workers_are_reached_through_the_heads_floating_address(any_openstack, rent):
    path = any_openstack.file(count=2, public_network="public", image="Debian 12")
    assert rent(path).failures == {}
    (floating,) = any_openstack.connect().network.ips()
    head, worker = open_cluster(path).inventory.nodes
    assert (head.login.host, head.login.user) == (floating.floating_ip_address, "debian")
    assert str(head.address) == floating.fixed_ip_address
    assert (worker.login.host, worker.login.jump) == (str(worker.address), head.login)
    assert rent(path).changes == []
    rayrig.down(path)
    assert any_openstack.resources() == []


def test_the_firewall_lets_in_only_ssh_and_its_own_machines(any_openstack, rent):
    rent(any_openstack.file(count=1, name="mine", ssh_from="192.0.2.0/24"))
    groups = any_openstack.connect().network.security_groups()
    (group,) = (each for each in groups if each.name == "rayrig-mine.firewall")
    assert {
        (rule.get("port_range_max"), rule.get("remote_ip_prefix") or rule["remote_group_id"])
        for rule in group.security_group_rules
        if rule["direction"] == "ingress"
    } == {(22, "192.0.2.0/24"), (None, group.id)}


def test_chameleons_servers_are_made_in_the_reservation_and_logged_in_to_as_cc(any_openstack, rent):
    assert rent(path := any_openstack.file(count=2, **CHAMELEON)).failures == {}
    hints = map(any_openstack.scheduler_hints, any_openstack.connect().compute.servers())
    assert list(hints) == [{"reservation": [RESERVATION]}] * 2
    assert [node.login.user for node in open_cluster(path).inventory.nodes] == ["cc", "cc"]


def test_a_reservation_with_no_host_is_explained(openstack, rent):
    openstack.has_hosts = False
    failure = rent(openstack.file(count=1, **CHAMELEON)).failures["node0"]
    assert "No valid host was found. Check that the lease is active" in failure


@pytest.mark.long
def test_a_real_quota_makes_the_cluster_smaller(real_openstack, rent):
    compute, project = real_openstack.admin.compute, real_openstack.project
    compute.update_quota_set(project, instances=1)
    try:
        outcome = rent(real_openstack.file(count=2))
    finally:
        compute.revert_quota_set(project)
    assert list(outcome.failures) == ["node1"]
    assert "have the quota raised" in outcome.failures["node1"]


@pytest.mark.long
def test_novas_reason_for_a_server_in_error_is_given(real_openstack, rent):
    real_openstack.admin.compute.create_flavor(name="vast", disk=10**8, ram=512, vcpus=1)
    path = real_openstack.file(count=1, **CHAMELEON | {"size": "vast"})
    assert "Check that the lease is active" in rent(path).failures["node0"]
    rayrig.down(path)
    assert real_openstack.resources() == []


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


@pytest.mark.parametrize("service", ["identity", "compute", "network", "image"])
def test_an_outage_at_first_contact_is_waited_out(openstack, rent, service):
    openstack.faults[service] = [(503, "Try again.")] * 3
    assert rent(openstack.file(count=1)).failures == {}
    assert openstack.faults[service] == []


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


@pytest.mark.parametrize(
    ("image", "user"),
    [
        ("Rocky-9-GenericCloud", "rocky"),
        ("AlmaLinux 8", "almalinux"),
        ("rhel-9.4-x86_64-kvm", "cloud-user"),
        ("CC-Rocky9", "cc"),
        ("noble", "ubuntu"),
    ],
)
def test_the_login_follows_from_the_images_name(image, user):
    assert OpenStackOffer(SimpleNamespace(name=image), None, None, None).user == user
