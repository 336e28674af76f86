"""The systemd path, and real reboots, on a QEMU guest."""

import json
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
# Idle, Ray's dashboard, helpers and timers would take all of an emulated processor.
LEAN = ["--num-cpus=0", "--include-log-monitor=false"]
VARIABLES = {
    "ansible_ssh_extra_args": "-o ConnectTimeout=120",
    "rayrig_start_seconds": PATIENCE,
    "rayrig_jupyter": False,
    "rayrig_atop_interval": 60,
    "rayrig_ray_options": LEAN,
}
HEAD_VARIABLES = {"rayrig_ray_options": [*LEAN, "--include-dashboard=false", "--no-monitor"]}
MANAGER_SETTINGS = "/etc/systemd/system.conf.d"
SLOW_TIMERS = """
[Manager]
DefaultEnvironment=RAY_enable_metrics_collection=0 RAY_event_stats=0 RAY_memory_monitor_refresh_ms=0
DefaultEnvironment=RAY_raylet_report_resources_period_milliseconds=2000
DefaultEnvironment=RAY_raylet_check_gc_period_milliseconds=5000
DefaultEnvironment=RAY_object_manager_timer_freq_ms=2000 RAY_local_fs_monitor_interval_ms=5000
DefaultEnvironment=RAY_kill_idle_workers_interval_ms=5000 RAY_task_events_report_interval_ms=0
DefaultEnvironment=RAY_gcs_pull_resource_loads_period_milliseconds=5000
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
    for file, values in {
        "group_vars/all.yml": VARIABLES,
        "host_vars/node0.yml": HEAD_VARIABLES,
    }.items():
        (lab.folder / file).parent.mkdir(exist_ok=True)
        (lab.folder / file).write_text(json.dumps(values))
    rayrig("up", "-i", lab.inventory)
    rayrig("down", "-i", lab.inventory)
    for node in lab.layout.nodes:
        ssh(lab, node.name, "rm /opt/rayrig/etc/supervisord.conf")
        ssh(lab, node.name, f"sudo mkdir -p {MANAGER_SETTINGS}")
        ssh(lab, node.name, f"sudo tee {MANAGER_SETTINGS}/timers.conf", stdin=SLOW_TIMERS)


def assert_cluster_returns(lab, guest):
    wait_until(lambda: ssh(lab, guest.name, JOINED, status=None), seconds=PATIENCE, pause=5)
    assert ssh(lab, guest.name, RUNNING).split() == [
        f"rayrig@{service}.service" for service in ("atop", "netdata", "psutil", "ray")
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
