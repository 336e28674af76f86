"""Nodes of other systems than Debian 12, alone and mixed in one cluster."""

import pytest

import rayrig as api
from provision.lab.options import PASSWORD, Sudo, System
from tests.command_line import rayrig, rayrig_json
from tests.lab.clusters import NODES, alive, ansible_playbook, edited_list
from tests.lab.nodes import ssh
from tests.lab.test_testbeds import sweep_and_check

pytestmark = pytest.mark.long

LIBRARIES_IN_USE = "awk '/\\.so/ {print $6}' /proc/$(pgrep -ox %s)/maps | sort -u"


@pytest.fixture(scope="module")
def mixed_lab(running_lab):
    """The head has a newer C library than node2, and builds for it. No node has the internet."""
    workers = (System.UBUNTU_26_04, System.NO_APT)
    with running_lab(system=System.DEBIAN_13, worker_systems=workers, offline=True) as lab:
        assert "uutils" in ssh(lab, "node1", "ls --version")
        assert "sudo-rs" in ssh(lab, "node1", "sudo --version")
        ssh(lab, "node2", "PATH=$PATH:/usr/sbin; command -v apt-get dpkg perl", status=1)
        yield lab


def test_check_passes_bare_nodes_and_tries_the_links_of_one_without_perl(mixed_lab):
    def findings(status):
        report = rayrig_json("check", "-i", mixed_lab.inventory, status=status)
        return [(f["node"], f["check"]) for f in report["findings"] if f["check"] != "gpus"]

    assert findings(status=0) == [("node2", "system")]  # The stand-in's name is not known.
    head = mixed_lab.layout.nodes[0].control.ip
    ssh(mixed_lab, "node2", f"sudo ip route add prohibit {head}")
    try:
        assert {("node2", "network"), ("node0", "network")} < set(findings(status=1))
    finally:
        ssh(mixed_lab, "node2", f"sudo ip route delete prohibit {head}")


@pytest.mark.timeout(1800)
def test_a_cluster_comes_up_without_monitors_and_a_later_up_adds_them(mixed_lab, tmp_path):
    no_mirror = edited_list(mixed_lab, tmp_path, all={"rayrig_debian_mirror": "http://localhost:9"})
    for _ in range(2):  # Also when nothing else is left to do.
        said = " ".join(rayrig("up", "-i", no_mirror).stderr.split())
        assert "node0, node1, node2: It has no atop and no Netdata" in said
        assert "http://localhost:9 cannot be reached" in said
    nodes = rayrig_json("status", "-i", no_mirror)["nodes"]
    assert [(n["alive"], n["faults"], n["lacks_monitors"]) for n in nodes] == [(True, [], True)] * 3

    assert "no atop" not in rayrig("up", "-i", mixed_lab.inventory).stderr
    assert rayrig_json("up", "-i", mixed_lab.inventory)["changed"] == 0
    for node in NODES:
        for monitor in ("atop", "netdata"):
            libraries = ssh(mixed_lab, node, LIBRARIES_IN_USE % monitor).split()
            assert {path.partition("/bundles/")[0] for path in libraries} == {"/opt/rayrig"}


@pytest.mark.timeout(1800)
def test_a_mixed_cluster_runs_a_sweep_with_traces_of_every_node(mixed_lab, tmp_path):
    rayrig("up", "-i", mixed_lab.inventory)
    sweep_and_check(mixed_lab, mixed_lab.inventory, tmp_path)
    for table in ("atop", "netdata", "processes"):
        assert set(api.traces(tmp_path / "run", table)["node"]) == set(NODES)
    # Its newest wheel needs a C library that the head has and node2 lacks.
    rayrig("exec", "-i", mixed_lab.inventory, "python -c 'import cryptography.x509'")

    rayrig("down", "--purge", "-i", mixed_lab.inventory)
    assert alive(mixed_lab.inventory) == []
    for node in NODES:
        assert ssh(mixed_lab, node, "ls -A /opt; pgrep 'atop|netdata'", status=1) == ""


def test_sudo_rs_takes_a_password_and_refuses_a_wrong_one(start_lab, tmp_path):
    lab = start_lab(nodes=1, system=System.UBUNTU_26_04, sudo=Sudo.PASSWORD)

    def listed(**variables):
        return edited_list(lab, tmp_path, ["node0"], all=variables)

    def sudo(inventory, status):
        return rayrig_json("check", "-i", inventory, status=status)["nodes"][0]["sudo"]

    assert sudo(listed(), status=0) == "locked"
    wrong = listed(ansible_become_password="mistaken", ansible_become_method="sudo")
    assert sudo(wrong, status=1) == "wrong password"
    assert "Incorrect sudo password" in rayrig("up", "-i", wrong, status=1).stderr

    right = listed(ansible_become_password=PASSWORD, rayrig_apt_packages=["jq"])
    assert sudo(right, status=0) == "works"
    ansible_playbook(right, "--tags", "system")
    assert ssh(lab, "node0", "echo [7] | jq .[0]") == "7"
    rayrig("down", "--purge", "-i", right)
    assert ssh(lab, "node0", "ls -A /opt; command -v jq", status=1) == ""
