"""The systemd path, and real reboots, on a QEMU guest."""

import shutil

import pytest

from tests.command_line import rayrig, rayrig_json
from tests.lab.guests import guest_in_place_of
from tests.lab.nodes import ssh, wait_until

pytestmark = [
    pytest.mark.long,
    pytest.mark.timeout(5400),
    pytest.mark.skipif(not shutil.which("qemu-system-x86_64"), reason="QEMU is not installed"),
]

PATIENCE = 1200
VARIABLES = f"""
ansible_ssh_extra_args: -o ConnectTimeout=120
rayrig_start_seconds: {PATIENCE}
rayrig_jupyter: false
rayrig_atop_interval: 60
"""
RUNNING = "sudo systemctl --plain --no-legend --state running list-units 'rayrig@*' | cut -d' ' -f1"
JOINED = "find /opt/rayrig/run/ray.joined -newer /run/systemd/system"
TASK_ON_EACH = """/opt/rayrig/bin/in-env python -c '
import os, ray
where = ray.remote(num_cpus=0)(lambda: os.uname().nodename)
tasks = [where.options(resources={name: 1}).remote() for name in ("node0", "node1")]
print(*ray.get(tasks, timeout=600))'"""


def prepare(lab):
    """Install at full speed, since the guest is emulated, then leave only the software."""
    (lab.folder / "group_vars").mkdir(exist_ok=True)
    (lab.folder / "group_vars/all.yml").write_text(VARIABLES)
    rayrig("up", "-i", lab.inventory)
    rayrig("down", "-i", lab.inventory)
    for node in lab.layout.nodes:
        ssh(lab, node.name, "rm /opt/rayrig/etc/supervisord.conf")


def assert_cluster_returns(lab, guest):
    wait_until(lambda: ssh(lab, guest.name, JOINED, status=None), seconds=PATIENCE, pause=5)
    assert ssh(lab, guest.name, RUNNING).split() == [
        f"rayrig@{service}.service" for service in ("atop", "netdata", "ray")
    ]
    other = next(node.name for node in lab.layout.nodes if node.name != guest.name)
    assert ssh(lab, other, TASK_ON_EACH).endswith("node0 node1")


@pytest.mark.parametrize("index", [0, 1], ids=["head", "worker"])
def test_systemd_brings_the_cluster_back(start_lab, tmp_path, index):
    lab = start_lab(nodes=2)
    prepare(lab)
    with guest_in_place_of(lab, lab.layout.nodes[index], tmp_path) as guest:
        rayrig("up", "-i", lab.inventory)
        assert ssh(lab, guest.name, "pgrep supervisord; crontab -l", status=1) == ""
        assert_cluster_returns(lab, guest)
        assert rayrig_json("up", "-i", lab.inventory)["changed"] == 0

        guest.reboot()
        assert_cluster_returns(lab, guest)

        rayrig("down", "--purge", "-i", lab.inventory)
        assert ssh(lab, guest.name, RUNNING) == ""
        assert ssh(lab, guest.name, "find /etc/systemd /opt -name '*rayrig*'") == ""
