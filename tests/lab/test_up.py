"""`up` converges from whatever it finds, and the cluster looks after itself in between."""

import re
import subprocess

import pytest

from rayrig.cluster import ensure_up
from rayrig.cluster_needs import ClusterNeeds
from tests.command_line import rayrig, rayrig_json
from tests.lab.clusters import (
    NODES,
    alive,
    ansible_playbook,
    changed_steps,
    driver,
    edited_list,
    ray_processes,
)
from tests.lab.nodes import ssh, ssh_command, wait_until


def test_each_node_runs_tasks_by_name_on_the_lan_as_the_login_user(up_lab):
    code = """
facts = ray.remote(lambda: (os.environ["RAYRIG_NODE"], ray.util.get_node_ip_address(), os.getuid()))
for name in ["node0", "node1", "node2"]:
    print(*ray.get(facts.options(resources={name: 1}).remote()))
"""
    expected = [f"{node.name} {node.lan.ip} 1000" for node in up_lab.layout.nodes]
    assert ssh(up_lab, "node0", driver(code)).splitlines() == expected


def test_a_second_up_changes_nothing_and_needs_no_playbook(up_lab):
    document = rayrig_json("up", "-i", up_lab.inventory)
    assert document["changed"] == 0
    assert [node["name"] for node in document["nodes"] if node["alive"]] == NODES
    assert list(document["seconds"]) == ["Look at the nodes", "Run a task on every node"]


@pytest.mark.long
def test_drift_is_listed_then_repaired_without_touching_the_rest(up_lab):
    head = ray_processes(up_lab, "node0")
    library = "/opt/rayrig/libraries/keras/__init__.py"
    ssh(up_lab, "node1", f": > {library}; echo >> /opt/rayrig/etc/netdata/netdata.conf")
    ssh(up_lab, "node2", "crontab -r; pkill -KILL -f env/bin/[s]upervisord; pkill -KILL -x netdata")

    status = " ".join(rayrig("status", "-i", up_lab.inventory).stdout.split())
    assert "libraries is damaged" in status
    assert "netdata is stopped" in status
    planned = changed_steps(rayrig_json("up", "-i", up_lab.inventory, "--dry-run"))
    assert ssh(up_lab, "node1", f"wc -c < {library}") == "0"
    made = changed_steps(rayrig_json("up", "-i", up_lab.inventory))

    assert made == {
        ("node1", "Copy the libraries"),
        ("node1", "Configure Netdata"),
        ("node1", "Restart Netdata"),
        ("node2", "Restart stale services"),
        ("node2", "Start supervisord"),
        ("node2", "Start supervisord at boot"),
    }
    assert made <= planned
    assert ray_processes(up_lab, "node0") == head
    assert not any(n["faults"] for n in rayrig_json("status", "-i", up_lab.inventory)["nodes"])


def test_a_killed_raylet_or_dashboard_comes_back_by_itself(up_lab):
    head, worker = ray_processes(up_lab, "node0"), ray_processes(up_lab, "node1")
    dashboard = "pgrep -f 'ray/dashboard/[d]ashboard.py'"
    ssh(up_lab, "node0", f"kill -KILL $({dashboard})")
    ssh(up_lab, "node1", f"kill -KILL {worker}")
    wait_until(lambda: ssh(up_lab, "node1", "pgrep -x raylet", status=None) not in ("", worker))
    jobs = "/opt/rayrig/bin/in-env ray job list >/dev/null 2>&1 && echo answers"
    wait_until(lambda: ssh(up_lab, "node0", jobs, status=None))
    assert ray_processes(up_lab, "node0") == head


@pytest.mark.long
def test_a_dead_worker_is_reported_and_the_others_carry_on(up_lab, caplog):
    up_lab.kill("node2")
    document = rayrig_json("up", "-i", up_lab.inventory, status=1)
    assert [node["alive"] for node in document["nodes"]] == [True, True, False]
    assert "does not answer" in document["nodes"][2]["error"]
    ensure_up(up_lab.inventory, ClusterNeeds())
    assert "node2" in caplog.text
    up_lab.boot("node2")
    wait_until(lambda: alive(up_lab.inventory) == NODES)


@pytest.mark.long
def test_the_cluster_comes_back_by_itself_after_the_head_reboots(up_lab):
    hook = "/opt/rayrig/on-start/test"
    script = f"#!/bin/sh\nrm {hook}\necho $RAYRIG_NODE $HOME > /tmp/hooked\n"
    ssh(up_lab, "node0", f"cat > {hook}; chmod +x {hook}", stdin=script)
    up_lab.kill("node0")
    assert "for want of the head" in rayrig("up", "-i", up_lab.inventory, status=1).stderr
    up_lab.boot("node0")
    wait_until(lambda: alive(up_lab.inventory) == NODES, 240)
    assert ssh(up_lab, "node0", "cat /tmp/hooked; rm /tmp/hooked") == "node0 /home/researcher"


@pytest.mark.long
def test_a_node_that_leaves_finishes_its_work_and_rejoins_without_disturbing_any(up_lab, tmp_path):
    code = """
@ray.remote(resources={"node2": 1}, max_retries=0)
def work():
    open("/tmp/working", "w").close()
    while os.path.exists("/tmp/working"):
        time.sleep(0.1)
    return "finished"
print(ray.get(work.remote()))
"""
    before = [ray_processes(up_lab, node) for node in NODES[:2]]
    draining = driver("print(len(ray._private.state.state.get_draining_nodes()))")
    command = ssh_command(up_lab, "node0", driver(code))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        try:
            wait_until(lambda: ssh(up_lab, "node2", "ls /tmp/working", status=None))
            document = rayrig_json("up", "-i", edited_list(up_lab, tmp_path, NODES[:2]))
            wait_until(lambda: ssh(up_lab, "node0", draining) == "1")
        finally:
            ssh(up_lab, "node2", "rm -f /tmp/working")
        assert job.communicate()[0] == "finished\n"
    assert ("node0", "Drain a node that left the list") in changed_steps(document)
    wait_until(lambda: alive(up_lab.inventory) == NODES[:2])

    rayrig("up", "-i", up_lab.inventory)
    assert alive(up_lab.inventory) == NODES
    assert [ray_processes(up_lab, node) for node in NODES[:2]] == before


@pytest.mark.long
def test_plain_ansible_keeps_the_same_cluster_with_check_limit_and_tags(up_lab, tmp_path):
    def changes(*arguments):
        printed = ansible_playbook(up_lab.inventory, *arguments)
        return {n: int(c) for n, c in re.findall(r"(node\d) +: ok=\d+ +changed=(\d+)", printed)}

    ssh(up_lab, "node1", "rm /opt/rayrig/bin/atop /opt/rayrig/monitors/software")
    assert changes("--limit", "node1", "--tags", "monitors", "--check")["node1"] > 0
    ssh(up_lab, "node1", "test -e /opt/rayrig/bin/atop", status=1)
    assert changes("--limit", "node1", "--tags", "monitors") == {"node1": 2}
    (tmp_path / "vars.yml").write_text("all: {vars: {ansible_become: true}}")
    assert changes("-i", tmp_path / "vars.yml") == dict.fromkeys(NODES, 0)


def test_check_and_diff_show_the_lines_that_a_run_changes_and_its_handler(up_lab, tmp_path):
    def run(*arguments):
        inventory = edited_list(up_lab, tmp_path, node1={"rayrig_netdata_megabytes": 300})
        arguments = ("--limit", "node1", "--tags", "monitors,ray", "--diff", *arguments)
        return ansible_playbook(inventory, *arguments, playbook="rayrig.cluster.site")

    def netdata():
        return ssh(up_lab, "node1", "pgrep -ox netdata", status=None)

    setting = "grep 'dbengine disk space' /opt/rayrig/etc/netdata/netdata.conf"
    before, ray = netdata(), ray_processes(up_lab, "node1")
    planned = run("--check")
    assert "-    dbengine disk space = 256\n" in planned
    assert "+    dbengine disk space = 300\n" in planned
    assert re.search(r"HANDLER \[monitors : Restart Netdata\] \**\nchanged: \[node1\]", planned)
    assert " changed=2 " in planned
    assert ssh(up_lab, "node0", "cat /opt/rayrig/etc/token") not in planned
    assert (ssh(up_lab, "node1", setting).split()[-1], netdata()) == ("256", before)

    assert " changed=2 " in run()
    assert ssh(up_lab, "node1", setting).split()[-1] == "300"
    wait_until(lambda: netdata() not in ("", before))
    assert ray_processes(up_lab, "node1") == ray


@pytest.mark.long
def test_down_stops_the_cluster_for_good_and_plain_ansible_starts_it(up_lab):
    rayrig("down", "-i", up_lab.inventory)
    up_lab.kill("node1")
    up_lab.boot("node1")
    for node in NODES:
        assert ssh(up_lab, node, "pgrep -f /opt/[r]ayrig; crontab -l", status=None) == ""
    ansible_playbook(up_lab.inventory)
    assert alive(up_lab.inventory) == NODES


@pytest.mark.long
def test_a_busy_port_is_named(up_lab, tmp_path):
    inventory = edited_list(up_lab, tmp_path, node1={"rayrig_netdata_port": 6380})
    assert "Port 6380 is in use" in rayrig("up", "-i", inventory, status=1).stderr


@pytest.mark.long
def test_a_worker_that_cannot_reach_the_head_is_told_so(up_lab):
    head = up_lab.layout.nodes[0].lan.ip
    ssh(up_lab, "node2", f"sudo ip route add prohibit {head}; pkill -x raylet")
    try:
        message = rayrig("up", "-i", up_lab.inventory, status=1).stderr
    finally:
        ssh(up_lab, "node2", f"sudo ip route delete prohibit {head}")
    assert re.search(rf"node2.*cannot reach node0 on {head}:6379, though SSH works", message)
