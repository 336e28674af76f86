"""Nodes with and without sudo, extra packages, interruptions, and leaving no trace."""

import signal
import subprocess

import pytest

from provision.lab.options import PASSWORD, Sudo
from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.lab.clusters import NODES, alive, ansible_playbook, edited_list, ray_processes
from tests.lab.nodes import ssh, wait_until

FILES = "sudo find / -xdev | grep -vE '^/var/(cache|lib|log)/' | sort; crontab -l"


def purge(lab, folder, node, **variables):
    rayrig("down", "--purge", "-i", edited_list(lab, folder, [node], all=variables))


@pytest.mark.long
def test_a_purge_removes_all_that_an_interrupted_up_added_and_nothing_else(up_lab, tmp_path):
    """On a worker that has no use of sudo, and so gets the environment at another path."""
    others = [ray_processes(up_lab, node) for node in NODES[:2]]
    purge(up_lab, tmp_path, "node2")
    ssh(up_lab, "node2", "echo '@daily true' | crontab -; setsid sleep 3000 >/dev/null 2>&1 &")
    before = ssh(up_lab, "node2", FILES)
    assert "rayrig" not in before
    inventory = edited_list(up_lab, tmp_path, node2={"rayrig_sudo": False})

    with subprocess.Popen([RAYRIG, "up", "-i", inventory]) as interrupted:
        wait_until(
            lambda: ssh(up_lab, "node2", "ls .rayrig/*/bundles/libraries.scratch/new", status=None)
        )
        interrupted.kill()
    rayrig("up", "-i", inventory)

    assert [ray_processes(up_lab, node) for node in NODES[:2]] == others
    assert alive(inventory) == NODES
    prefixes = rayrig("exec", "-i", inventory, "pip --version").stdout
    assert "/home/researcher/.rayrig/node2/" in prefixes
    purge(up_lab, tmp_path, "node2")
    assert ssh(up_lab, "node2", FILES) == before
    ssh(up_lab, "node2", "crontab -r && pkill -fx 'sleep 3000'")


@pytest.mark.long
def test_a_sudo_password_installs_system_packages_through_the_controller(start_lab, tmp_path):
    lab = start_lab(nodes=1, sudo=Sudo.PASSWORD, offline=True)
    secret = {"ansible_become_password": PASSWORD}
    inventory = edited_list(lab, tmp_path, ["node0"], all={"rayrig_apt_packages": ["jq", "cron"]})
    refused = rayrig("up", "-i", inventory, "--dry-run", status=1).stderr
    assert "Its sudo needs a password (-K), so rayrig installs under the home folder" in refused
    assert "need sudo" in refused
    wrong = rayrig(
        "up", "-i", inventory, "-K", input="{{ 1 / 0 }}\n", status=1, start_new_session=True
    )
    assert "Incorrect sudo password" in wrong.stderr

    packages = "dpkg --get-selections"
    before = ssh(lab, "node0", packages)
    inventory = edited_list(lab, tmp_path, ["node0"], all=secret | {"rayrig_apt_packages": ["jq"]})
    assert PASSWORD not in ansible_playbook(inventory, "--tags", "system", "-vvv")
    assert ssh(lab, "node0", "echo [7] | jq .[0]") == "7"
    purge(lab, tmp_path, "node0", **secret)
    assert ssh(lab, "node0", packages) == before
    assert ssh(lab, "node0", "ls -A /opt") == ""


def test_a_prefix_that_is_not_rayrigs_is_neither_taken_nor_purged(start_lab, tmp_path):
    lab = start_lab(nodes=3)
    ssh(lab, "node0", "mkdir .rayrig")
    ssh(lab, "node2", "mkdir /tmp/shared; echo node7 > /tmp/shared/.rayrig")
    prefixes = zip(NODES, ["/home/researcher", "/root", "/tmp/shared"], strict=True)
    inventory = edited_list(lab, tmp_path, **{n: {"rayrig_prefix": p} for n, p in prefixes})
    for command in (["up"], ["down", "--purge"]):
        message = rayrig(*command, "-i", inventory, status=1).stderr
        assert message.count("holds other files") == 2
        assert "is shared with node7" in message
    ssh(lab, "node0", "test -s .bashrc")


def test_nat_moves_the_default_route_until_a_purge(start_lab, tmp_path):
    """The second gateway is only an address: no testbed's NAT stands behind it."""
    lab = start_lab(nodes=1)
    before, gateway = ssh(lab, "node0", "ip route"), lab.layout.hub.control.ip
    settings = {"rayrig_nat": True, "rayrig_nat_gateways": {str(gateway): str(gateway + 5)}}
    inventory = edited_list(lab, tmp_path, ["node0"], all=settings)
    ansible_playbook(inventory, "--tags", "system")
    routes = ssh(lab, "node0", "ip route")
    assert f"default via {gateway + 5} " in routes
    assert f"10.11.0.0/16 via {gateway} " in routes
    assert "changed=0" in ansible_playbook(inventory, "--tags", "system")
    purge(lab, tmp_path, "node0")
    assert ssh(lab, "node0", "ip route") == before


@pytest.mark.long
def test_an_upgrade_brings_the_systems_packages_up_to_date(start_lab, tmp_path):
    lab = start_lab(nodes=1)
    older = "/^Package: hostname$/,/^Version/s/^Version: .*/Version: 0.1/"
    ssh(lab, "node0", f"sudo sed -i '{older}' /var/lib/dpkg/status")
    inventory = edited_list(lab, tmp_path, ["node0"], all={"rayrig_upgrade": True})
    ansible_playbook(inventory, "--tags", "system")
    assert ssh(lab, "node0", "dpkg-query -W hostname").split()[1] != "0.1"
    assert "changed=0" in ansible_playbook(inventory, "--tags", "system")


@pytest.mark.long
def test_up_finishes_after_being_interrupted_at_each_slow_step_and_adds_extras(start_lab, tmp_path):
    lab = start_lab(nodes=2, sudo=Sudo.NONE)
    (tmp_path / "more.txt").write_text("# Mine\nhumanize\n")
    extras = {
        "rayrig_pip_packages": ["tabulate"],
        "rayrig_conda_packages": ["jq"],
        "rayrig_requirements": "more.txt",
    }
    inventory = edited_list(lab, tmp_path, NODES[:2], all=extras)
    signs = [
        ("node0", "bundles/env.scratch/mamba"),
        ("node1", "bundles/env.scratch/new"),
        ("node0", "bin/in-env"),
        ("node0", "etc/token"),  # The libraries are now being built in the background.
        ("node1", "bundles/libraries.scratch/new"),
        ("node0", "bundles/packages-*"),
        ("node0", "run/ray.start"),
    ]
    for node, path in signs:
        command = [RAYRIG, "up", "-i", inventory]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as up:
            ssh(lab, node, f"timeout 200 sh -c 'until ls -d .rayrig/*/{path}; do sleep 0.05; done'")
            up.send_signal(signal.SIGINT)
            assert "Traceback" not in up.stderr.read()
            assert up.wait() == 130, path
    rayrig("up", "-i", inventory)
    rayrig("exec", "-i", inventory, "python -c 'import humanize, tabulate, keras' && jq --version")
    assert rayrig_json("up", "-i", inventory)["changed"] == 0


@pytest.mark.long
def test_kept_builds_serve_the_next_reservation_unless_they_are_damaged(start_lab, tmp_path):
    lab = start_lab(nodes=1)

    def install(folder):
        inventory = edited_list(lab, tmp_path, ["node0"], all={"rayrig_keep_builds": folder})
        ansible_playbook(inventory, "--tags", "environment", "--skip-tags", "libraries,services")
        ssh(lab, "node0", "/opt/rayrig/bin/in-env ray --version")
        log = ssh(lab, "node0", "cat /opt/rayrig/logs/build-env.log")
        purge(lab, tmp_path, "node0")
        return "built" if "Installing wheels" in log else "unpacked"

    assert [install("~/kept builds"), install("~/kept builds")] == ["built", "unpacked"]
    ssh(lab, "node0", "truncate --size 50M kept*/env-*/build.tar.zst")
    assert [install("~/kept builds"), install("~/kept builds")] == ["built", "unpacked"]
    relative = edited_list(lab, tmp_path, ["node0"], all={"rayrig_keep_builds": "kept"})
    assert "the full path" in rayrig("up", "-i", relative, status=1).stderr
