"""What computing centres ask of their users, on two bare nodes."""

import os
import shlex
import socket
import subprocess
from pathlib import Path

import pexpect
import pytest

from provision.cluster import Cluster
from provision.converge.outcome import Outcome, silent
from provision.converge.playbook import run_playbook
from provision.inventory import read_inventory
from provision.slurm.inside import allocation
from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.lab.nodes import ssh, stand_in
from tests.lab.slurm import start_slurm

PORT, CODE = 2222, "123456"
# A key, and then a code, which PAM asks for as it does for Duo or a one-time password.
SECOND_FACTOR = f"""
echo researcher:{CODE} | sudo chpasswd
sudo /usr/sbin/sshd -p {PORT} -E /var/log/second.log -oPidFile=none \
    -oAuthenticationMethods=publickey,keyboard-interactive
"""


@pytest.fixture(scope="module")
def lab(running_lab):
    with running_lab(nodes=2, lan=True) as lab:
        ssh(lab, "node0", SECOND_FACTOR)
        yield lab


@pytest.fixture
def door(lab):
    return lab.layout.nodes[0].login_address


@pytest.fixture
def home(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_ASKPASS", raising=False)
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text(f"Host *\n User researcher\n IdentityFile {lab.key}\n")
    yield tmp_path
    ssh(lab, "node0", "sudo pkill -f '^sshd: researcher'", status=None)  # Ends kept connections.


@pytest.fixture
def answer(home, monkeypatch):
    """Has a program answer for the user. Gives a function that counts the questions."""

    def answer(text):
        (home / "ask").write_text(f"#!/bin/sh\necho >>{home}/asked\necho {text}\n")
        (home / "ask").chmod(0o700)
        monkeypatch.setenv("SSH_ASKPASS", str(home / "ask"))
        monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
        return lambda: (home / "asked").read_text().count("\n")

    return answer


def listed(home, text):
    (path := home / "nodes").write_text(text)
    return path


def names_heard(nodes, **options):
    result = rayrig("exec", "-i", nodes, "--", "uname", "-n", start_new_session=True, **options)
    return sorted(line.split(" | ")[1] for line in result.stdout.splitlines())


def failures_of_first_steps(nodes):
    """Of the playbook that `up` runs, as far as it installs nothing."""
    cluster = Cluster(read_inventory(nodes))
    outcome = Outcome((cluster.inventory.head.name,))
    roles = "system environment monitors ray jupyter dashboards services verify"
    run_playbook("site.yml", cluster, outcome.nodes, {}, outcome, silent, skip_tags=roles.split())
    return outcome.failures


def test_with_nobody_to_ask_the_second_factor_is_named(home, door):
    nodes = listed(home, f"{door}:{PORT}")
    refusal = rayrig("exec", "-i", nodes, "true", status=1, start_new_session=True).stderr
    assert "asks for a password or a second factor" in refusal


def test_one_answer_on_the_terminal_serves_later_commands_ansible_and_tunnels(home, door):
    nodes = listed(home, f"{door}:{PORT}")
    terminal = pexpect.spawn(RAYRIG, ["exec", "-i", str(nodes), "uname -n"], timeout=60)
    terminal.expect("Answer once.*Password:")
    terminal.sendline(CODE)
    terminal.expect("node0")
    terminal.expect(pexpect.EOF)

    assert names_heard(nodes) == ["node0"]
    assert failures_of_first_steps(nodes) == {}
    cluster = Cluster(read_inventory(nodes))
    tunnel = cluster.connect(cluster.inventory.head).tunnel(22)
    with tunnel as port, socket.create_connection(("127.0.0.1", port)) as connection:
        assert connection.recv(4) == b"SSH-"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_a_slurm_login_node_is_reached_over_the_users_open_connection(home, door, answer):
    with (config := home / ".ssh/config").open("a") as file:
        file.write(f"Host hpc\n HostName {door}\n Port {PORT}\n ControlPath /tmp/hpc-%C\n")
    asked = answer(CODE)
    own = ["ssh", "-F", config, "-oStrictHostKeyChecking=no", f"-oUserKnownHostsFile={os.devnull}"]
    subprocess.run([*own, "-MNf", "hpc"], check=True, stderr=subprocess.DEVNULL)

    refusal = rayrig("check", "-i", listed(home, "slurm:\n  login: hpc"), status=2).stderr

    assert "hpc has no sbatch" in refusal  # Which only a login can find.
    assert asked() == 1
    subprocess.run([*own, "-O", "exit", "hpc"], check=True)
    assert names_heard(listed(home, "hpc")) == ["node0"]
    assert asked() == 2


@pytest.mark.parametrize("where", ["list", "config"])
def test_a_gateway_asks_once(lab, home, door, answer, where):
    inner, jump = lab.layout.nodes[1].login_address, f"{door}:{PORT}"
    if where == "list":
        nodes, names = f"ssh -J {jump} {inner}\nssh -J {jump} {door}", ["node0", "node1"]
    else:
        nodes, names = inner, ["node1"]
        with (home / ".ssh/config").open("a") as file:
            file.write(f"Host {inner}\n ProxyJump {jump}\n")
    asked = answer(CODE)
    assert names_heard(listed(home, nodes)) == names_heard(home / "nodes") == names
    assert asked() == 1


def test_a_wrong_answer_is_not_tried_on_every_node(home, door, answer):
    with (home / ".ssh/config").open("a") as file:
        file.write(f"Host a b\n HostName {door}\n Port {PORT}\n NumberOfPasswordPrompts 1\n")
    asked = answer("wrong")
    assert names_heard(listed(home, "a\nb"), status=1) == []
    assert asked() == 1


def test_sudo_g5k_is_run_by_up_alone(lab, home):
    """It stands in for Grid'5000's, which also writes a rule for sudo."""
    rule = "/etc/sudoers.d/researcher"
    stand_in(lab, "node1", "sudo-g5k", f"exec sudo cp /etc/granted {rule}")
    only = f"researcher ALL=(ALL) NOPASSWD: /usr/bin/cp /etc/granted {rule}"
    ssh(lab, "node1", f"sudo cp {rule} /etc/granted; echo {shlex.quote(only)} | sudo tee {rule}")
    nodes = listed(home, lab.layout.nodes[1].login_address)
    try:
        assert rayrig_json("check", "-i", nodes)["nodes"][0]["prefix"] == "/opt/rayrig"
        rayrig("down", "-i", nodes)
        ssh(lab, "node1", "sudo -n true", status=1)

        assert failures_of_first_steps(nodes) == {}
        assert ssh(lab, "node1", "sudo -n stat -c %U /opt/rayrig") == "researcher"
    finally:
        ssh(lab, "node1", "sudo-g5k")


@pytest.mark.long
def test_a_job_finds_its_address_where_slurm_keeps_its_nodes_private(lab):
    hosts = "".join(f"{node.lan.ip} {node.name}\n" for node in lab.layout.nodes)
    start_slurm(
        lab,
        {"node0": "slurmctld slurmd", "node1": "slurmd"},
        "PrivateData=nodes,jobs\nSlurmctldHost=node0\nNodeName=node[0-1]\n",
        {"/etc/hosts": f"127.0.0.1 localhost\n{hosts}"},
    )
    ssh(lab, "node0", "sudo apt-get install -qq --no-install-recommends python3")
    assert "node1" not in ssh(lab, "node0", "sinfo -N", status=None)
    program = Path(allocation.__file__).read_text() + "print(own_address(), seconds_left() > 0)"
    task = "sh -c '[ $SLURM_PROCID != 0 ] || python3 task.py'"
    printed = ssh(lab, "node0", f"cat >task.py; srun -N2 {task}", stdin=program)
    assert printed == f"{lab.layout.nodes[0].lan.ip} True"
