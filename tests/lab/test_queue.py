"""Sweeps wait their turn on a head, with no launcher alive."""

import os
import shutil
from contextlib import closing
from functools import partial

import pytest

from tests.command_line import rayrig, rayrig_json
from tests.lab.clusters import edited_list, ray_processes
from tests.lab.nodes import ssh, wait_until
from tests.lab.slurm import one_node_slurm
from tests.queueing import Sweeps, laptop, start


@pytest.fixture
def sweeps(up_lab, tmp_path):
    gate, shell = f"/var/tmp/{tmp_path.name}-{os.getpid()}", partial(ssh, up_lab, "node1")
    with closing(Sweeps(tmp_path, up_lab.inventory, shell, gate, node="node1")) as sweeps:
        yield sweeps


def test_a_second_sweep_waits_its_turn(sweeps):
    a, b = sweeps.project("a"), sweeps.project("b")
    start(a)
    said = start(b)
    assert (f"number 2 in the queue, behind {a.out}" in said, "is queued" in said) == (True, True)
    sweeps.await_started(1)

    queue = wait_until(lambda: (found := sweeps.queue())[1]["is_waiting"] and found)
    assert [(each["position"], each["folder"], len(each["running"])) for each in queue] == [
        (1, str(a.out), 1),
        (2, str(b.out), 0),
    ]
    start(b, "--first")
    assert [each["id"] for each in sweeps.queue()] == [each["id"] for each in queue[::-1]]
    rayrig("first", a.out)
    sweeps.open_gate()
    sweeps.await_started(4)

    assert sweeps.started() == "aabb"
    assert [rayrig_json("attach", each.out)["done"] for each in (a, b)] == [2, 2]


@pytest.mark.long
def test_the_order_and_the_secrets_survive_a_power_cut_of_the_head(sweeps, up_lab):
    a, b, c = map(sweeps.project, "abc")
    start(a)
    sweeps.await_started(1)
    start(b, "--env", "MY_TOKEN=long-secret")
    start(c, "--first")
    wait_until(lambda: sum(each["is_waiting"] for each in sweeps.queue()) == 2)
    assert [each["folder"] for each in sweeps.queue()] == [str(each.out) for each in (c, a, b)]

    up_lab.kill("node0")
    up_lab.boot()
    sweeps.await_started(2)
    sweeps.open_gate()
    sweeps.await_started(7)

    assert sweeps.started() == "a" + "ccaabb"
    assert [rayrig_json("attach", each.out)["done"] for each in (a, b, c)] == [2, 2, 2]
    assert {result["score"] for result in b.results()} == {str(len("long-secret"))}


@pytest.mark.long
def test_two_people_share_a_cluster_and_the_path_of_their_run_folders(sweeps, up_lab, tmp_path):
    alice, bob = laptop(tmp_path / "alice"), laptop(tmp_path / "bob")
    a, b, on = sweeps.project("a"), sweeps.project("b"), sweeps.on
    start(a, env=alice)
    sweeps.await_started(1)
    ray, hers = ray_processes(up_lab, "node0"), shutil.move(a.out, tmp_path / "hers")

    b.out = a.out
    his_list = edited_list(up_lab, tmp_path, ["node0", "node1"], all={"rayrig_start_seconds": 99})
    b.options = ("--slots", 1, "-i", his_list)
    assert "takes it as it is" in start(b, env=bob)
    assert (ray_processes(up_lab, "node0"), sweeps.started()) == (ray, "a")
    first, second = sweeps.queue(env=bob)
    assert [each["owner"].partition("@")[0] for each in (first, second)] == ["alice", "bob"]
    assert first["id"] in rayrig("down", *on, env=bob, status=2).stderr
    assert second["id"] in rayrig("stop", "unknown", *on, env=bob, status=2).stderr

    rayrig("first", second["id"], *on, env=alice)
    assert [each["id"] for each in sweeps.queue()] == [second["id"], first["id"]]
    rayrig("stop", second["id"], *on, env=alice)
    assert rayrig_json("attach", b.out, env=bob, status=1)["pending"] == 2

    sweeps.open_gate()
    wait_until(lambda: not sweeps.queue(), pause=1)
    (copy,) = rayrig_json("fetch", *on, env=bob)["fetched"]
    assert copy != str(b.out)
    assert rayrig_json("attach", hers, env=alice)["done"] == 2


@pytest.mark.long
def test_another_login_is_told_how_to_share_the_cluster(up_lab, tmp_path):
    add = "useradd -m -p '*' bob; cd /etc/ssh/authorized_keys; install -m 644 researcher bob"
    ssh(up_lab, "node0", "sudo sh", stdin=add)
    try:
        his_list = edited_list(up_lab, tmp_path, ["node0"], all={"ansible_user": "bob"})
        assert "log in as researcher" in rayrig("up", "-i", his_list, status=2).stderr
    finally:
        ssh(up_lab, "node0", "sudo userdel -fr bob; sudo rm /etc/ssh/authorized_keys/bob")


@pytest.mark.long
def test_on_slurm_the_queue_is_slurms(up_lab, tmp_path):
    shell = partial(ssh, up_lab, "node0")
    with (
        one_node_slurm(up_lab, tmp_path) as described,
        closing(Sweeps(tmp_path, described, shell, "/never")) as sweeps,
    ):
        shell("sbatch --exclusive --output=/dev/null --wrap 'sleep 600'")
        try:
            a, b = sweeps.project("a"), sweeps.project("b")
            start(a)
            assert "enable_user_top" in start(b, "--first")
            first, second = sweeps.queue()
            assert (first["folder"], second["folder"]) == (str(a.out), str(b.out))

            allow = "echo SchedulerParameters=enable_user_top >>/etc/slurm/slurm.conf"
            shell(f"sudo sh -c '{allow}; scontrol reconfigure'")
            rayrig("first", b.out)
            by_priority = shell("squeue -h --states=PENDING --sort=-p -o%j").split()
            assert by_priority == [f"rayrig-{each['id']}" for each in (second, first)]

            rayrig("stop", first["id"], *sweeps.on)
            assert [each["folder"] for each in sweeps.queue()] == [str(b.out)]
        finally:
            shell("scancel --me")
