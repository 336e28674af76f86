"""Logins as testbeds hand them out, on bare nodes."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from provision.cluster import Cluster
from provision.errors import NodeError
from provision.inventory import read_inventory
from rayrig import group
from tests.command_line import rayrig
from tests.lab.nodes import ssh

CHATTY_LOGIN = """
echo 'Welcome to the testbed' | sudo tee /etc/banner
printf 'Banner /etc/banner\\nPort 22\\nPort 2222\\n' | sudo tee -a /etc/ssh/sshd_config
sudo kill -HUP $(cat /run/sshd.pid)
sed -i '1i printf "Your quota is fine"' .bashrc
"""


@pytest.fixture(scope="module")
def lab(running_lab):
    with running_lab(nodes=2) as lab:
        ssh(lab, "node0", CHATTY_LOGIN)
        yield lab


@pytest.fixture(scope="module")
def remote(lab):
    cluster = Cluster(read_inventory(lab.inventory))
    return cluster.connect(cluster.inventory.head)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user with no keys, no agent and no SSH configuration."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    (tmp_path / ".ssh").mkdir()
    return tmp_path


def node_list(lab, folder, **variables):
    hosts = {f"node{n}": {"ansible_host": lab.layout.nodes[n].login_address} for n in (0, 1)}
    path = folder / "nodes.yml"
    variables = {"ansible_user": "researcher"} | {k: str(v) for k, v in variables.items()}
    path.write_text(json.dumps({"all": {"hosts": hosts, "vars": variables}}))
    return path


def new_key(lab, path, *options):
    subprocess.run(["ssh-keygen", "-q", "-f", path, *options], check=True)
    public = Path(f"{path}.pub")
    for node in ("node0", "node1"):
        ssh(lab, node, "mkdir -p .ssh; cat >> .ssh/authorized_keys", stdin=public.read_text())
    public.unlink()


def names_heard(inventory, **options):
    lines = rayrig("exec", "-i", inventory, "--", "uname", "-n", **options).stdout.splitlines()
    return sorted(line.split(" | ")[1] for line in lines)


def hang_up(remote):
    subprocess.run(remote.config.command(remote.node.login, "-O", "exit"), capture_output=True)


@settings(max_examples=15)
@given(st.text(st.characters(exclude_characters="\0", codec="utf-8")), st.binary())
@example("'\n\"$(id)` !x \\\n\n", b"\n--rayrig--\n")
def test_arguments_and_input_arrive_as_sent_whatever_the_login_prints(remote, word, data):
    output = remote.run(["sh", "-c", 'printf %s "$1"; cat', "sh", word], stdin=data)
    assert output == word.encode() + data


def test_a_failing_or_slow_command_names_node_and_cause(remote):
    with pytest.raises(NodeError, match=r"(?s)node0: ls ended with status 2: .*No such file"):
        remote.run(["ls", "/nowhere"])
    with pytest.raises(NodeError, match=r"node0: sleep took more than 0\.2 s"):
        remote.run(["sleep", "5"], timeout=0.2)


def test_a_tunnel_leads_to_the_nodes_loopback_and_closes(remote):
    with remote.tunnel(22) as port, socket.create_connection(("127.0.0.1", port)) as connection:
        assert connection.recv(4) == b"SSH-"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_exec_takes_one_word_as_shell_and_reports_each_failure(lab):
    line = 'echo $((6 * 7)); [ "$(uname -n)" = node0 ]'
    result = rayrig("exec", "-i", lab.inventory, "--", line, status=1)
    assert sorted(result.stdout.splitlines()) == ["node0 | 42", "node1 | 42"]
    assert result.stderr == "node1: exit status 1\n"


def test_an_alias_in_the_users_ssh_config_gives_host_port_user_and_key(lab, home):
    (home / ".ssh/config").write_text(
        f"Host mine\n HostName {lab.layout.nodes[0].login_address}\n Port 2222\n"
        f" User researcher\n IdentityFile {lab.key}\n StrictHostKeyChecking no\n"
    )
    (home / "nodes.txt").write_text("mine\n")
    output = rayrig("exec", "-i", home / "nodes.txt", "--", "echo $SSH_CONNECTION").stdout
    assert output.split()[-1] == "2222"


def test_fabric_follows_a_proxy_jump_of_the_users_ssh_config(lab, home):
    door, inner = (node.login_address for node in lab.layout.nodes)
    (home / ".ssh/config").write_text(
        f"Host door\n HostName {door}\n Port 2222\nHost inner\n HostName {inner}\n ProxyJump door\n"
        f"Host *\n User researcher\n IdentityFile {lab.key}\n"
    )
    (home / "nodes.txt").write_text("inner\n")
    with group(home / "nodes.txt") as (node,):
        assert node.run("echo $SSH_CLIENT", hide=True).stdout.split()[0] == door


def test_a_passphrase_is_asked_for_once(lab, home, monkeypatch):
    new_key(lab, home / "key", "-t", "ed25519", "-N", "open sesame")
    inventory = node_list(lab, home, ansible_ssh_private_key_file=home / "key")
    refusal = rayrig("exec", "-i", inventory, "true", status=1, stdin=subprocess.DEVNULL).stderr
    assert "passphrase" in refusal

    (home / "ask").write_text(f"#!/bin/sh\necho asked >> {home}/asked\necho open sesame\n")
    (home / "ask").chmod(0o700)
    monkeypatch.setenv("SSH_ASKPASS", str(home / "ask"))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    assert names_heard(inventory) == ["node0", "node1"]
    assert (home / "asked").read_text() == "asked\n"
    rayrig("put", "-i", inventory, inventory, ".")
    assert (home / "asked").read_text() == "asked\n" * 2


def test_a_key_in_the_users_agent_logs_in_and_is_not_forwarded(lab, home):
    (home / ".ssh/config").write_text("ForwardAgent yes\n")
    script = 'ssh-add -q "$0" && exec "$1" -m rayrig exec -i "$2" "echo agent=\\$SSH_AUTH_SOCK"'
    command = ["ssh-agent", "sh", "-c", script, lab.key, sys.executable, node_list(lab, home)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert sorted(lines) == ["node0 | agent=", "node1 | agent="]


def test_a_pem_file_with_certificate_and_key_logs_in_once_it_is_private(lab, home):
    new_key(lab, home / "key", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "")
    certify = ["openssl", "req", "-x509", "-key", home / "key", "-subj", "/CN=researcher"]
    pem = home / "login.pem"
    pem.write_bytes(subprocess.check_output(certify) + (home / "key").read_bytes())
    inventory = node_list(lab, home, ansible_ssh_private_key_file=pem)
    assert f"chmod 600` on {pem}" in rayrig("exec", "-i", inventory, "true", status=1).stderr
    pem.chmod(0o600)
    assert names_heard(inventory) == ["node0", "node1"]
    rayrig("put", "-i", inventory, inventory, ".")


def test_a_changed_host_key_stops_everything_until_it_is_accepted(start_lab):
    lab = start_lab(nodes=1)
    cluster = Cluster(read_inventory(lab.inventory))
    remote = cluster.connect(cluster.inventory.head)
    remote.run(["true"])
    reimage = "sudo sh -c 'rm /etc/ssh/ssh_host_*; ssh-keygen -A; kill -HUP $(cat /run/sshd.pid)'"
    remote.run(["sh", "-c", reimage])
    hang_up(remote)

    refusal = rayrig("up", "-i", lab.inventory, status=1).stderr
    assert "node0" in refusal
    assert "different host key" in refusal
    assert "--accept-new-host-keys" in refusal
    accepted = rayrig("up", "-i", lab.inventory, "--dry-run", "--accept-new-host-keys").stdout
    assert "node0: Build the environment" in accepted
    assert remote.run(["ls", "-A", "/opt"]) == b""


def test_ipv6_nodes_answer_through_a_jump_host_whose_loss_is_named(start_lab):
    lab = start_lab(nodes=2, bastion=True, ipv6=True)
    assert names_heard(lab.inventory) == ["node0", "node1"]
    cluster = Cluster(read_inventory(lab.inventory))
    remote = cluster.connect(cluster.inventory.head)
    hang_up(remote)

    ssh(lab, "bastion", "sudo kill $(cat /run/sshd.pid)")
    subprocess.run(cluster.ssh.command(remote.node.login.jump, "-O", "exit"), capture_output=True)
    with pytest.raises(NodeError, match=r"node0's jump host .* connection refused"):
        remote.check_login()


def test_many_nodes_behind_a_jump_host_share_one_login_to_it(start_lab):
    lab = start_lab(nodes=12, bastion=True)
    with group(lab.inventory) as nodes:
        assert len({each.stdout for each in nodes.run("uname -n", hide=True).values()}) == 12
    assert len(names_heard(lab.inventory)) == 12
    logins = ssh(lab, "bastion", "sudo grep -c Accepted /var/log/sshd.log")
    assert logins == "2"  # The other is this one.


def test_a_login_that_hangs_is_given_up(start_lab, monkeypatch):
    lab = start_lab(nodes=1)
    ssh(lab, "node0", "sed -i '1i sleep 100' .bashrc")
    monkeypatch.setattr("provision.ssh.remote.LOGIN_SECONDS", 1)
    cluster = Cluster(read_inventory(lab.inventory))
    with pytest.raises(NodeError, match="starts no shell"):
        cluster.connect(cluster.inventory.head).run(["true"])
