import socket

import pytest

import rayrig
from provision.cloud.ec2 import provider
from provision.cloud.fleet import Fleet
from provision.inventory import read_inventory
from tests.clouds.accounts import AWS_KEY, AWS_SECRET
from tests.command_line import rayrig as command

pytestmark = pytest.mark.long


def test_all_is_tagged_only_workers_are_spot_and_the_firewall_is_closed(ec2, rent):
    rent(ec2.file(count=2, spot=True, name="mine"))
    (group,), (pair,) = ec2.groups, ec2.backend.key_pairs.values()
    volumes = [d.volume_id for each in ec2.instances for d in each.block_device_mapping.values()]
    for resource in (*(each.id for each in ec2.instances), *volumes, group.id, pair.id):
        assert ec2.backend.tags[resource]["rayrig:cluster"] == "mine"
    assert [each.lifecycle for each in ec2.instances] == [None, "spot"]
    assert all(each.security_groups == [group] for each in ec2.instances)
    assert sorted(
        (rule.ip_protocol, rule.to_port or -1, rule.cidr_ipv4 or rule.source_group["GroupId"])
        for rule in group.ingress_rules
    ) == [("-1", -1, group.id), ("tcp", 22, "0.0.0.0/0")]


def test_an_up_that_ec2_does_not_list_yet_is_not_duplicated(ec2, rent):
    path = ec2.file(count=3)
    rent(path)
    first, ec2.unlisted = ec2.instances, 3
    assert rent(path).failures == {}
    assert ec2.instances == first


def test_down_finds_machines_that_ec2_does_not_list_yet(ec2, rent):
    rent(path := ec2.file(count=2))
    ec2.unlisted = 2
    assert rayrig.down(path).nodes == ("node0", "node1")
    assert ec2.resources() == []


def test_a_node_is_replaced_as_often_as_it_is_lost(ec2, rent):
    rent(path := ec2.file(count=2))
    for _ in range(2):
        ec2.backend.terminate_instances([ec2.instances[1].id])
        assert [change.node for change in rent(path).changes] == ["node1"]
        assert len(ec2.instances) == 2


def test_throttling_is_waited_out_and_every_page_is_read(ec2, rent, monkeypatch):
    monkeypatch.setattr(provider, "_PAGE", 5)  # The least that EC2 takes.
    for action in ("DescribeInstances", "RunInstances", "CreateSecurityGroup"):
        ec2.faults[action] = [(503, "RequestLimitExceeded"), (500, "InternalError")]
    assert rent(path := ec2.file(count=6)).failures == {}
    ec2.actions.clear()
    assert len(Fleet(read_inventory(path)).listing()) == len(ec2.instances) == 6
    assert ec2.actions == ["DescribeInstances"] * 2


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        ((400, "VcpuLimitExceeded"), "Service Quotas"),
        ((500, "InsufficientInstanceCapacity"), "another size"),
    ],
)
def test_without_room_for_all_the_cluster_is_smaller(ec2, rent, fault, fix):
    ec2.faults["RunInstances"] = [None, None, fault]
    outcome = rent(ec2.file(count=4))
    assert list(outcome.failures) == ["node2", "node3"]
    assert fix in outcome.failures["node2"]
    assert len(ec2.instances) == 2


@pytest.mark.parametrize("action", ["CreateSecurityGroup", "AuthorizeSecurityGroupIngress"])
def test_a_half_failed_start_can_be_finished_or_taken_down(ec2, rent, action):
    path = ec2.file(count=1)
    for finish in (False, True):
        ec2.faults[action] = [(403, "UnauthorizedOperation")]
        with pytest.raises(rayrig.RayrigError, match=f"refused {action}"):
            rayrig.up(path)
        assert ec2.resources()
        if finish:
            rent(path)
            assert [len(group.ingress_rules) for group in ec2.groups] == [2]
        rayrig.down(path)
        assert ec2.resources() == []


def test_the_command_says_how_to_clean_up_when_there_is_no_head(ec2):
    ec2.faults["RunInstances"] = [(400, "InstanceLimitExceeded")]
    path = ec2.file(count=2)
    assert f"rayrig down -i {path}" in command("up", "-i", path, status=1).stderr


def test_a_stopped_machine_is_reported_and_not_replaced(ec2, rent):
    rent(path := ec2.file(count=2))
    ec2.instances[1].stop()
    assert "is stopped" in rent(path).failures["node1"]
    assert len(ec2.instances) == 2


def test_credentials_come_from_a_profile_or_are_missed(ec2, monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    path = ec2.file(count=1)
    with pytest.raises(rayrig.InputError, match="no AWS credentials"):
        rayrig.up(path, dry_run=True)
    monkeypatch.setenv("AWS_PROFILE", "work")
    with pytest.raises(rayrig.InputError, match=r"profile \(work\) could not be found"):
        rayrig.up(path, dry_run=True)
    profile = f"[work]\naws_access_key_id = {AWS_KEY}\naws_secret_access_key = {AWS_SECRET}\n"
    (tmp_path / "aws-credentials").write_text(profile)
    assert rayrig.up(path, dry_run=True).changes


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"region": "eu-west1"}, "Did you mean eu-west-1"), ({"size": "c6g.large"}, "is for x86_64")],
)
def test_a_wrong_region_or_processor_is_refused(ec2, keys, message):
    with pytest.raises(rayrig.InputError, match=message):
        rayrig.up(ec2.file(count=1, **keys))


def test_a_silent_endpoint_is_told_without_the_session_token(ec2, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "hunter2")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(rayrig.RayrigError, match="does not answer") as refusal:
            rayrig.up(ec2.file(count=1))
    assert "hunter2" not in str(refusal.value)
