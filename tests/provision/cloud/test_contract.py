"""What holds for every cloud."""

import pytest

import rayrig
from provision.errors import NodeError
from rayrig.cluster import is_yet_to_be_rented
from rayrig.open_cluster import open_cluster
from rayrig_common.errors import InputError
from tests import command_line
from tests.command_line import rayrig_json


def steps(outcome):
    return [(change.node, change.step) for change in outcome.changes]


def names(path):
    return [node.name for node in open_cluster(path).inventory.nodes]


def test_a_dry_run_creates_nothing_and_lists_what_up_then_does(cloud, rent):
    path = cloud.file(count=3)
    planned = rayrig.up(path, dry_run=True)
    assert cloud.resources() == []
    assert steps(planned) == steps(rent(path))
    assert len(cloud.resources()) == len(planned.changes) == 5


def test_a_second_up_changes_nothing_and_down_leaves_nothing(cloud, rent):
    path = cloud.file(count=3)
    assert is_yet_to_be_rented(path)
    rent(path)
    assert not is_yet_to_be_rented(path)
    assert rent(path).changes == []
    assert names(path) == ["node0", "node1", "node2"]
    assert len(rayrig.down(path).changes) == 5
    assert cloud.resources() == []
    assert rayrig.down(path).changes == []
    with pytest.raises(InputError, match="rayrig up"):
        names(path)


def test_down_leaves_other_files_and_other_users_alone(cloud, rent, monkeypatch, tmp_path):
    path = cloud.file(count=1)
    rent(cloud.file("cloud-2.yml", count=1))
    rent(path)
    theirs = cloud.resources()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "colleague"))
    rent(path)
    assert len(cloud.resources()) == len(theirs) + 3
    rayrig.down(path)
    assert cloud.resources() == theirs


def test_scaling_does_not_revive_a_cluster_that_was_taken_down(cloud, rent):
    with pytest.raises(NodeError, match="has gone"):
        rent(cloud.file(max=2), workers=2, from_nothing=False)
    assert cloud.resources() == []


def test_a_moved_file_is_told_how_to_find_its_machines(cloud, rent):
    rent(cloud.file(count=1))
    (notice,) = rayrig.down(cloud.file("moved.yml", count=1)).notices
    name = notice.partition("left alone: ")[2].partition(".")[0]
    rayrig.down(cloud.file("moved.yml", count=1, name=name))
    assert cloud.resources() == []


def test_all_that_is_wrong_is_told_before_anything_is_created(cloud):
    path = cloud.file(count=2, image="ami-0badbad", size="m1.larg", network="subnet-0badbad")
    with pytest.raises(rayrig.InputError) as refusal:
        rayrig.up(path)
    lines = str(refusal.value).splitlines()
    for line, word in zip(lines, ("ami-0badbad", "m1.larg", "subnet-0badbad"), strict=True):
        assert line.startswith(str(path))
        assert f'"{word}"' in line
    assert cloud.resources() == []


def test_check_judges_a_file_before_its_machines_exist(cloud):
    assert rayrig_json("check", "-i", cloud.file(count=2))["passed"]
    wrong = command_line.rayrig("check", "-i", cloud.file(count=2, size="m1.larg"), status=2)
    assert '"m1.larg"' in wrong.stderr
    assert cloud.resources() == []


def test_a_wrong_setting_is_told_before_anything_is_created(cloud):
    with pytest.raises(rayrig.InputError, match="Did you mean rayrig_jupyter"):
        rayrig.up(cloud.file(count=2, vars={"rayrig_jupiter": False}))
    assert cloud.resources() == []


def test_wrong_credentials_are_told_but_not_shown(cloud, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "OS_PASSWORD"):
        monkeypatch.setenv(name, "hunter2")
    with pytest.raises(rayrig.InputError, match="refused the credentials") as refusal:
        rayrig.up(cloud.file(count=2))
    assert "hunter2" not in str(refusal.value)


def test_a_new_ssh_range_replaces_the_old_one(cloud, rent):
    rent(cloud.file(count=1))
    path = cloud.file(count=1, ssh_from="192.0.2.7/24")
    ((_, step),) = steps(rent(path))
    assert "SSH from 192.0.2.0/24" in step
    assert rent(path).changes == []
    assert len(rent(cloud.file(count=1), dry_run=True).changes) == 1


def test_down_lists_what_it_deleted_as_json(cloud, rent):
    rent(path := cloud.file(count=1))
    document = rayrig_json("down", "-i", path, "--no-fetch")
    assert document["nodes"] == [{"name": "node0", "error": None}]
    assert (document["changed"], cloud.resources()) == (3, [])
