"""Reaching EC2's machines outside a default subnet, and the newer ways of logging in to AWS."""

import hashlib
import json

import pytest

import rayrig
from rayrig.open_cluster import open_cluster
from tests.clouds.accounts import AWS_KEY, AWS_SECRET
from tests.clouds.ec2 import PRIVATE_ADDRESS, PUBLIC_ADDRESS

JUMP = {"vars": {"ansible_ssh_common_args": "-J ada@door.invalid"}}


@pytest.mark.parametrize(
    ("has_gateway", "keys", "host"),
    [
        (True, {}, PUBLIC_ADDRESS),
        (True, {"ssh_from": "10.8.0.0/16"}, PRIVATE_ADDRESS),
        (False, {"ssh_from": "10.8.0.0/16"}, PRIVATE_ADDRESS),
        (False, JUMP, PRIVATE_ADDRESS),
    ],
)
def test_a_public_address_is_asked_for_where_it_is_of_use(ec2, rent, has_gateway, keys, host):
    subnet = ec2.subnet(has_gateway=has_gateway)
    assert rent(path := ec2.file(count=1, network=subnet, **keys)).failures == {}
    assert open_cluster(path).inventory.head.login.host == host
    ((instance,), (group,)) = ec2.instances, ec2.groups
    assert (instance.subnet_id, instance.nics[0].group_set) == (subnet, [group])


def test_a_subnet_that_only_a_vpn_reaches_is_warned_of_and_used(ec2, rent, caplog):
    path = ec2.file(count=1, network=ec2.subnet(has_gateway=False))
    rayrig.up(path, dry_run=True)
    assert "no route to an internet gateway" in caplog.text
    assert ec2.resources() == []
    assert rent(path).failures == {}
    assert open_cluster(path).inventory.head.login.host == PRIVATE_ADDRESS


def test_who_may_not_read_route_tables_is_not_refused(ec2, rent):
    path = ec2.file(count=1, network=ec2.subnet(has_gateway=True))
    ec2.faults["DescribeRouteTables"] = [(403, "UnauthorizedOperation")]
    assert rent(path).failures == {}
    assert open_cluster(path).inventory.head.login.host == PUBLIC_ADDRESS


def test_a_profile_from_aws_login_is_used_or_its_session_is_missed(ec2, monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    session, path = "arn:aws:iam::123456789012:user/ada", ec2.file(count=1)
    (tmp_path / "aws-config").write_text(f"[default]\nlogin_session = {session}\n")
    with pytest.raises(rayrig.InputError, match="aws login"):
        rayrig.up(path, dry_run=True)
    keys = {"accessKeyId": AWS_KEY, "secretAccessKey": AWS_SECRET, "sessionToken": "token"}
    keys |= {"accountId": "123456789012", "expiresAt": "2999-01-01T00:00:00Z"}
    cached = {"accessToken": keys, "refreshToken": "token", "dpopKey": "key", "clientId": "id"}
    (cache := tmp_path / "aws-login").mkdir(exist_ok=True)
    (cache / f"{hashlib.sha256(session.encode()).hexdigest()}.json").write_text(json.dumps(cached))
    assert rayrig.up(path, dry_run=True).changes


def test_a_single_sign_on_that_has_ended_is_told(ec2, monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    (tmp_path / "aws-config").write_text(
        "[default]\nsso_start_url = http://127.0.0.1/start\nsso_region = us-east-1\n"
        "sso_account_id = 123456789012\nsso_role_name = research\n"
    )
    with pytest.raises(rayrig.InputError, match=r"SSO.*`aws sso login`"):
        rayrig.up(ec2.file(count=1), dry_run=True)


def test_automatic_defaults_do_not_ask_the_metadata_address(ec2, monkeypatch):
    asked = []
    monkeypatch.setattr("botocore.utils.IMDSRegionProvider.provide", lambda _: asked.append(1))
    monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
    assert rayrig.up(ec2.file(count=1), dry_run=True).changes
    assert asked == []
