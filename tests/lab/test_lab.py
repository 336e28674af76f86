"""The lab itself."""

import os
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from provision.errors import NodeError
from provision.inventory import read_inventory
from provision.lab.lab import Lab
from provision.lab.options import PASSWORD, LabOptions, Sudo
from rayrig_common.errors import InputError
from tests.command_line import rayrig
from tests.lab.nodes import ssh, ssh_command, wait_until


def reaches(lab, node, address):
    script = f"timeout 2 bash -c '</dev/tcp/{address}/22' && echo yes"
    return ssh(lab, node, script, status=None) == "yes"


def processes_in(folder):
    """Every process of a lab works in its folder, or descends from one that does."""
    found = [p for p in psutil.process_iter(["cwd"]) if str(folder) in (p.info["cwd"] or "")]
    return {*found, *(child for process in found for child in process.children(recursive=True))}


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_node_is_bare_and_gets_packages(start_lab):
    lab = start_lab(nodes=1)
    assert ssh(lab, "node0", "command -v python3 conda ray curl", status=1) == ""
    assert ssh(lab, "node0", "hostname; id -un; sudo id -un") == "node0\nresearcher\nroot"
    assert "hostname_" in ssh(lab, "node0", "sudo apt-get update && apt-get download hostname; ls")


def test_root_on_a_node_has_no_hold_on_this_machine(start_lab):
    lab = start_lab(nodes=1)
    mounts = [line.split() for line in ssh(lab, "node0", "cat /proc/mounts").splitlines()]
    assert {mount[1] for mount in mounts if mount[3].startswith("ro,")} >= {"/sys", "/proc/sys"}
    assert not {mount[2] for mount in mounts} & {"devtmpfs", "cgroup", "cgroup2", "ext4"}
    assert ssh(lab, "node0", "find /dev -type b") == ""
    powers = ssh(lab, "node0", "sudo setpriv --dump | grep bounding")
    assert "chown" in powers
    assert not any(power in powers for power in ("sys_admin", "sys_boot", "sys_time", "mknod"))


def test_a_killed_node_says_no_goodbye_and_boots_with_its_disk(start_lab):
    lab = start_lab(nodes=2)
    address = lab.layout.nodes[1].control.ip
    ssh(lab, "node1", "echo kept > file; echo '@reboot touch booted' | crontab -")
    with socket.create_connection((str(address), 22), timeout=30) as peer:
        assert peer.makefile().readline().startswith("SSH-")
        rayrig("lab", "kill", "node1", "--dir", lab.folder)
        peer.settimeout(1)
        with pytest.raises(TimeoutError):
            peer.recv(1)
    assert not reaches(lab, "node0", address)

    rayrig("lab", "boot", "node1", "--dir", lab.folder)
    assert ssh(lab, "node1", "cat file") == "kept"
    assert reaches(lab, "node0", address)
    wait_until(lambda: "booted" in ssh(lab, "node1", "ls"))


def test_a_power_cut_leaves_the_other_nodes_connected(start_lab):
    lab = start_lab(nodes=2)
    for dead, living in ((0, 1), (1, 0)):
        lab.boot()
        endpoint = lab.layout.nodes[living].login_address, 22
        socket.create_connection(endpoint, timeout=30).close()
        lab.kill(f"node{dead}")
        with socket.create_connection(endpoint, timeout=4) as connection:
            assert connection.recv(4) == b"SSH-"


@pytest.mark.usefixtures("running_lab")
def test_stop_leaves_nothing_behind(tmp_path):
    lab = Lab(tmp_path / "it's a lab, 100%: new")
    forwarding = Path("/proc/sys/net/ipv4/ip_forward").read_text()
    rayrig("lab", "start", "--nodes", 2, "--dir", lab.folder, "--bastion", "--delay", 1)
    try:
        assert [node.role for node in read_inventory(lab.inventory).nodes] == ["head", "worker"]
        ssh(lab, "node1", "setsid --fork sleep 1000 > /dev/null 2>&1")
        index = socket.if_nametoindex(lab.layout.interface)
        processes = processes_in(lab.folder)
        assert {"sshd", "sleep", "slirp4netns"} <= {process.name() for process in processes}
        assert str(tmp_path) not in Path("/proc/mounts").read_text()
        assert Path("/proc/sys/net/ipv4/ip_forward").read_text() == forwarding
        assert "is running" in rayrig("lab", "start", "--dir", lab.folder, status=2).stderr
        assert (
            "node0, node1" in rayrig("lab", "kill", "node2", "--dir", lab.folder, status=2).stderr
        )
    finally:
        rayrig("lab", "stop", "--dir", lab.folder)
    wait_until(lambda: not any(map(is_alive, processes)))
    assert index not in dict(socket.if_nameindex())
    assert {path.stem for path in lab.folder.iterdir()} == {".gitignore", "id_ed25519"}
    assert "No lab is running" in rayrig("lab", "boot", "--dir", lab.folder, status=2).stderr


@pytest.mark.usefixtures("running_lab")
def test_a_start_that_fails_cleans_up(tmp_path, monkeypatch):
    (tmp_path / "broken.sh").write_text("echo no overlay here; exit 1")
    monkeypatch.setattr("provision.lab.lab.BOOT_SCRIPT", tmp_path / "broken.sh")
    with pytest.raises(NodeError, match="no overlay here"):
        Lab(tmp_path).start(LabOptions(nodes=1))
    wait_until(lambda: not processes_in(tmp_path))


@pytest.mark.usefixtures("running_lab")
def test_a_users_own_inventory_is_not_overwritten(tmp_path):
    (tmp_path / "inventory.yml").write_text("mine")
    assert "would overwrite" in rayrig("lab", "start", "--dir", tmp_path, status=2).stderr
    rayrig("lab", "stop", "--dir", tmp_path)
    assert (tmp_path / "inventory.yml").read_text() == "mine"


def test_without_root_the_lab_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(InputError, match=r"needs root|only on Linux"):
        Lab(tmp_path / "lab").start(LabOptions())
    assert not (tmp_path / "lab").exists()


def test_labs_run_side_by_side_and_apart(start_lab):
    first, second = start_lab(nodes=1), start_lab(nodes=1)
    assert reaches(first, "node0", first.layout.nodes[0].control.ip)
    assert not reaches(first, "node0", second.layout.nodes[0].control.ip)
    assert ssh(second, "node0", "hostname") == "node0"


def test_a_walled_testbed_has_one_door_and_no_way_out(start_lab):
    lab = start_lab(nodes=2, bastion=True, offline=True, lan=True, ipv6=True)
    worker = lab.layout.nodes[1]
    for address in (worker.control, worker.control6):
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((str(address.ip), 22), timeout=30)
    assert reaches(lab, "node0", worker.lan.ip)
    assert ssh(lab, "node0", "echo $SSH_CLIENT").split()[0] == str(lab.layout.bastion.control6.ip)
    assert "slirp4netns" not in {process.name() for process in processes_in(lab.folder)}
    ssh(lab, "node0", "sudo apt-get update --error-on=any -o Acquire::Retries=0", status=100)

    described = read_inventory(lab.manifest).nodes[1]
    assert (described.login.host, described.address) == (worker.login_address, worker.lan.ip)
    assert described.login.jump.host == lab.layout.bastion.login_address


def test_a_delayed_link_takes_its_round_trip(start_lab):
    lab = start_lab(nodes=1, delay_ms=80)
    for _ in range(2):  # The first also asks for hardware addresses.
        start = time.monotonic()
        socket.create_connection((lab.layout.nodes[0].login_address, 22), timeout=30).close()
    assert time.monotonic() - start >= 0.08
    sent = subprocess.run(
        ssh_command(lab, "node0", "wc -c"), input=bytes(10**6), capture_output=True
    )
    assert int(sent.stdout) == 10**6


@pytest.mark.parametrize(("sudo", "status"), [(Sudo.PASSWORD, 0), (Sudo.NONE, 1)])
def test_sudo_can_ask_for_a_password_or_refuse(start_lab, sudo, status):
    lab = start_lab(nodes=1, sudo=sudo)
    ssh(lab, "node0", "sudo -n true", status=1)
    ssh(lab, "node0", "sudo -S true", stdin=f"{PASSWORD}\n", status=status)
