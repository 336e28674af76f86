"""`put`, `get` and `rayrig.group`, on bare nodes behind a gateway."""

import json
import os
import signal
import socket
import stat
import subprocess
from dataclasses import replace

import pytest
from fabric.exceptions import GroupException

import rayrig as api
from provision.cluster import Cluster
from provision.inventory import read_inventory
from provision.lab.options import PASSWORD, Sudo
from provision.ssh.connection import NodeConnection
from provision.transfer.get import get
from provision.transfer.put import put
from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.docs.reader import Reader
from tests.lab.faults import in_mounts_of
from tests.lab.nodes import ssh, wait_until

NODES = ("node0", "node1")
CHATTY_LOGIN = """sed -i '1i printf "Your quota is fine"; cd /' .bashrc"""
NEW_HOST_KEY = "sudo sh -c 'rm /etc/ssh/ssh_host_*; ssh-keygen -A; kill -HUP $(cat /run/sshd.pid)'"
ODD_NAMES = [
    *("two words", "-rf", "$(touch pwned)", "`id`;'\"", "{host}", "*", "back\\slash", "[red]"),
    *("line\nbreak\n", "naïve 細胞", os.fsdecode(b"caf\xe9"), "..dots", ".hidden", "x" * 255),
]


@pytest.fixture(scope="module")
def lab(running_lab):
    with running_lab(nodes=2, bastion=True) as lab:
        yield lab


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    def describe(path):
        info = path.lstat()
        if path.is_symlink():
            return os.readlink(path)  # noqa: PTH115
        file = (path.read_bytes(), int(info.st_mtime)) if path.is_file() else None
        return stat.S_IMODE(info.st_mode), file

    return {str(path.relative_to(folder)): describe(path) for path in (folder, *folder.rglob("*"))}


def drafts(lab, node):
    return ssh(lab, node, "find ~ -name '.incomplete-*'")


def test_a_folder_comes_back_as_it_went_with_modes_times_links_and_odd_names(lab, tmp_path):
    source = tmp_path / "my $data"
    for name in ODD_NAMES:
        (source / name).mkdir(parents=True)
        (source / name / name).write_bytes(os.fsencode(name))
    for name, mode in {"run.sh": 0o775, "secret": 0o600, "locked": 0o444}.items():
        (source / name).write_bytes(os.urandom(300_000))
        (source / name).chmod(mode)
        os.utime(source / name, (1e9, 1e9))
    (source / "empty").mkdir(mode=0o700)
    (source / "twin").hardlink_to(source / "secret")
    (source / "link").symlink_to("two words")
    (source / "dangling").symlink_to("/nowhere")
    (source / "-rf").chmod(0o555)

    for _ in range(2):  # The second time, over the first copy.
        sent = rayrig_json("put", "-i", lab.inventory, source, "new/a 'b' $c")
        got = rayrig_json("get", "-i", lab.inventory, "~/new/a 'b' $c", "{host}")

    sizes = [path.stat().st_size for path in source.rglob("*") if path.is_file()]
    amounts = {"files": len(ODD_NAMES) + 4, "bytes": sum(sizes), "error": None}
    for index, name in enumerate(NODES):
        there, here = "/home/researcher/new/a 'b' $c", f"{{host}}/{name}/a 'b' $c"
        assert sent["nodes"][index] == {"name": name, "path": there, **amounts}
        assert got["nodes"][index] == {"name": name, "path": here, **amounts}
        assert contents(tmp_path / here) == contents(source)
        assert ssh(lab, name, "stat -c '%a %U' new/*/run.sh") == "775 researcher"
        assert ssh(lab, name, "find ~ -name pwned -o -name '.incomplete-*'") == ""
    assert sorted(os.listdir("{host}")) == list(NODES)  # noqa: PTH208


@pytest.mark.parametrize(
    ("source", "target", "copy"),
    [
        ("notes", "renamed", "/home/researcher/renamed"),
        ("notes", "made/too/", "/home/researcher/made/too/notes"),
        ("notes", "/var/tmp", "/var/tmp/notes"),
        ("notes", "-n", "/home/researcher/-n"),
        ("data", "~", "/home/researcher/data"),
        ("data", "/tmp", "/tmp/data"),
        ("data", "into/", "/home/researcher/into/data"),
        ("data", "work", "/home/researcher/work"),
        ("alias", ".", "/home/researcher/alias"),
    ],
)
def test_the_same_put_updates_the_same_copy(lab, tmp_path, source, target, copy):
    (tmp_path / "data").mkdir()
    (tmp_path / "alias").symlink_to("data")
    cluster = Cluster(read_inventory(lab.inventory))
    for text in ("old", "new"):
        for file in ("notes", "data/notes"):
            (tmp_path / file).write_text(text)
        results = put(cluster, tmp_path / source, target, lambda _: None)
        assert [(result.path, result.error) for result in results] == [(copy, None)] * 2
    assert ssh(lab, "node1", f"find {copy} -type f -exec cat {{}} +") == "new"


def test_get_gives_each_node_a_folder_and_reads_files_without_a_size(lab, tmp_path):
    result = rayrig("get", "-i", lab.inventory, "/proc/sys/kernel/hostname", "out")
    assert result.stdout.splitlines() == [f"{n} | out/{n}/hostname (1 file, 6 B)" for n in NODES]
    assert [(tmp_path / "out" / n / "hostname").read_text().strip() for n in NODES] == list(NODES)


def test_a_name_cannot_write_to_the_terminal(lab, tmp_path):
    (source := tmp_path / os.fsdecode(b"\x1b[2J\xe9")).write_text("")
    assert r"/\x1b[2J\udce9 (1 file" in rayrig("put", "-i", lab.inventory, source, ".").stdout


def test_a_failing_node_is_named_and_the_others_go_on(lab, tmp_path):
    (tmp_path / "f").write_text("mine")
    ssh(lab, "node0", "sudo mkdir closed")
    result = rayrig("put", "-i", lab.inventory, "f", "closed/", status=1)
    assert result.stderr == "node0: researcher may not write in closed/. Choose another target.\n"
    assert result.stdout == "node1 | /home/researcher/closed/f (1 file, 4 B)\n"

    first, second = rayrig_json("get", "-i", lab.inventory, "closed/f", "out", status=1)["nodes"]
    assert first["error"].startswith("node0: closed/f does not exist")
    assert (first["path"], second["error"]) == (None, None)
    assert list(contents(tmp_path / "out")) == [".", "node1", "node1/f"]


def test_get_names_the_files_that_it_may_not_read_and_copies_the_rest(lab, tmp_path):
    for node in NODES:
        ssh(lab, node, "mkdir logs; echo open > logs/a; mkfifo logs/pipe")
    ssh(lab, "node1", "sudo sh -c 'umask 77; echo closed > logs/b'")
    result = rayrig("get", "-i", lab.inventory, "logs/", ".", status=1)
    assert result.stderr == "node1: left out what you may not read: b.\n"
    assert list(contents(tmp_path / "node1/logs")) == [".", "a"]


def test_get_never_writes_through_a_link_that_a_node_sent_earlier(lab, tmp_path):
    (tmp_path / "mine").mkdir()
    for script in (f"mkdir d; ln -s {tmp_path}/mine d/x", "rm d/x; mkdir d/x; touch d/x/file"):
        for node in NODES:
            ssh(lab, node, script)
        rayrig("get", "-i", lab.inventory, "d", "out")
    assert (tmp_path / "out/node0/d/x/file").exists()
    assert list((tmp_path / "mine").iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["put", "absent", "."], "absent: no such file or folder"),
        (["put", "socket", "."], "socket is neither a file nor a folder"),
        (["put", "file", ""], "TARGET is empty"),
        (["get", "", "out"], "SOURCE is empty"),
        (["get", ".bashrc", "file"], "Cannot write in file: it is a file"),
    ],
)
def test_bad_input_starts_nothing(lab, tmp_path, arguments, message):
    (tmp_path / "file").touch()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
        assert message in rayrig(*arguments, "-i", lab.inventory, status=2).stderr


def test_a_full_disk_leaves_the_old_file(lab, tmp_path):
    (tmp_path / "big").write_bytes(bytes(3 << 20))
    small = ssh(lab, "node0", "mkdir small && realpath small")
    assert in_mounts_of(lab, "node0", f"mount -t tmpfs -o size=1m,mode=777 small {small}")
    ssh(lab, "node0", "echo old > small/big")
    result = rayrig("put", "-i", lab.inventory, "big", "small/", status=1)
    assert result.stderr == "node0: the disk is full. Make room, or choose another target.\n"
    assert ssh(lab, "node0", "ls -A small; cat small/big") == "big\nold"
    assert ssh(lab, "node1", "stat -c %s small/big") == str(3 << 20)


def test_ctrl_c_ends_a_put_and_leaves_the_old_file(lab, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2 << 30)
    ssh(lab, "node0", "echo old > huge")
    command = [RAYRIG, "put", "-i", lab.inventory, "huge", "."]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: drafts(lab, "node0"), pause=0)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate()[1]
        finally:
            process.kill()
    assert process.returncode == 130
    wait_until(lambda: not drafts(lab, "node0") and not drafts(lab, "node1"))
    assert ssh(lab, "node0", "cat huge") == "old"
    ssh(lab, "node1", "test ! -e huge")


@pytest.mark.parametrize("direction", ["put", "get"])
def test_a_power_cut_fails_one_node_and_leaves_no_half_file(
    start_lab, tmp_path, monkeypatch, direction
):
    lab, size = start_lab(nodes=2), 20 << 20
    monkeypatch.setattr("provision.transfer.stream.STALL_SECONDS", 4)
    (tmp_path / "big").write_bytes(bytes(size))
    ssh(lab, "node0", "truncate -s 1M copy")
    ssh(lab, "node1", "truncate -s 2G copy")
    cluster, moved = Cluster(read_inventory(lab.inventory)), []
    if direction == "put":  # Only the bytes of node1 are to be counted.
        cluster = Cluster(replace(cluster.inventory, nodes=cluster.inventory.nodes[1:]))

    def cut_power_midway(count):
        moved.append(count)
        if sum(moved) > 3 << 20 and lab.first_process("node1"):
            lab.kill("node1")

    if direction == "put":
        (failed,) = put(cluster, tmp_path / "big", "copy", cut_power_midway)
        lab.boot("node1")
        assert ssh(lab, "node1", "stat -c %s copy") == str(2 << 30)
    else:
        fine, failed = get(cluster, "copy", tmp_path / "out", cut_power_midway)
        assert (fine.error, fine.bytes) == (None, 1 << 20)
        assert list(contents(tmp_path / "out")) == [".", "node0", "node0/copy"]
    assert failed.error.startswith("node1: the connection was lost")


def test_a_file_that_tar_padded_with_zeros_is_not_kept(start_lab, tmp_path):
    lab = start_lab(nodes=1)
    error = rayrig("get", "-i", lab.inventory, "/sys/class/net/lo/statistics", "out", status=1)
    assert "padding with zeros" in error.stderr
    assert list((tmp_path / "out").iterdir()) == []


def test_copies_and_tasks_take_one_login_whatever_it_prints(start_lab, tmp_path):
    lab = start_lab(nodes=1, ipv6=True)
    ssh(lab, "node0", CHATTY_LOGIN)
    (tmp_path / "f").write_text("text")
    rayrig("put", "-i", lab.inventory, "f", ".")
    rayrig("get", "-i", lab.inventory, "/home/researcher/f", "out")
    assert (tmp_path / "out/node0/f").read_text() == "text"
    with api.group(lab.inventory) as (node,):
        node.run("true", hide=True)
        logins = node.sudo("grep -c Accepted /var/log/sshd.log", hide=True).stdout
    assert logins == "Your quota is fine4\n"  # The fourth made the login print.


@pytest.mark.parametrize("pinned_by", ["OpenSSH", "Fabric"])
def test_a_changed_host_key_is_refused_whoever_pinned_it(start_lab, tmp_path, pinned_by):
    lab = start_lab(nodes=2, bastion=True)
    (tmp_path / "f").touch()
    first_login = ["exec", "true"] if pinned_by == "OpenSSH" else ["put", "f", "first"]
    rayrig(first_login[0], "-i", lab.inventory, *first_login[1:])
    ssh(lab, "node1", NEW_HOST_KEY)

    refusal = rayrig("put", "-i", lab.inventory, "f", ".", status=1)
    assert refusal.stdout.startswith("node0 | ")
    assert refusal.stderr.startswith("node1 (")
    assert "different host key" in refusal.stderr
    with api.group(lab.inventory) as nodes, pytest.raises(GroupException) as caught:
        nodes.run("true")
    ((node, error),) = caught.value.result.failed.items()
    assert node.host == "node1"
    assert isinstance(error, api.RayrigError)
    assert "--accept-new-host-keys" in str(error)
    if pinned_by == "Fabric":
        assert "different host key" in rayrig("exec", "-i", lab.inventory, "true", status=1).stderr


def test_a_clouds_machine_is_pinned_by_its_id_and_not_by_its_address(start_lab):
    inventory = read_inventory(start_lab(nodes=1).inventory)
    login = replace(inventory.head.login, options=(("HostKeyAlias", "i-0abc"),))
    cluster = Cluster(replace(inventory, nodes=(replace(inventory.head, login=login),)))
    with NodeConnection(cluster.connect(cluster.inventory.head)) as connection:
        connection.open()
    cluster.connect(cluster.inventory.head).check_login()
    assert [line.split()[0] for line in cluster.ssh.known_hosts.read_text().splitlines()] == [
        "i-0abc"
    ]


def test_a_lost_gateway_is_named(start_lab):
    lab = start_lab(nodes=1, bastion=True)
    ssh(lab, "bastion", "sudo kill $(cat /run/sshd.pid)")
    error = rayrig("get", "-i", lab.inventory, ".bashrc", "out", status=1).stderr
    assert error.startswith("node0's jump host")
    assert "connection refused" in error


def test_a_group_keeps_nodes_apart_that_share_a_host_name(lab, tmp_path):
    hosts = {
        node.name: {
            "ansible_host": "testbed.invalid",
            "ansible_port": 2200 + index,
            "ansible_ssh_common_args": f"-o 'ProxyCommand=ssh -F {lab.ssh_config} -W "
            f"{node.login_address}:22 bastion'",
        }
        for index, node in enumerate(lab.layout.nodes)
    }
    shared = {"ansible_user": "researcher", "ansible_ssh_private_key_file": str(lab.key)}
    (tmp_path / "nodes.yml").write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
    with api.group("nodes.yml") as nodes:
        assert [(node.role, node.hostname) for node in nodes] == [
            ("head", "testbed.invalid"),
            ("worker", "testbed.invalid"),
        ]
        nodes.get("/etc/hostname")
    assert [(tmp_path / name / "hostname").read_text().strip() for name in NODES] == list(NODES)


def test_a_group_gives_sudo_its_password(start_lab):
    lab = start_lab(nodes=1, sudo=Sudo.PASSWORD)
    with api.group(lab.inventory, sudo_password=PASSWORD) as nodes:
        assert nodes.sudo("id -un", hide=True)[nodes[0]].stdout.strip() == "root"


def test_the_docs_copy_files_and_run_the_example_fabfile(lab, tmp_path):
    reader = Reader(tmp_path, lab)
    reader.clone("examples")
    reader.follow("docs/reference/access.md#copy-files")
    assert contents(tmp_path / "copies/node1/demo") == contents(tmp_path / "examples/demo")
    reader.follow("docs/reference/access.md#your-own-fabric-tasks")
    assert ssh(lab, "node1", "cat /etc/motd") == "Booked by Ada's group"
