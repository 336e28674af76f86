"""Debian's Slurm on lab nodes: node0 is the login node and controller, the others compute."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor

from tests.lab.nodes import ssh, wait_until

FOLDER = "/shared/rayrig"
CORES = os.cpu_count()

# Nothing here uses cgroups, which belong to the machine that the lab runs on.
SLURM_CONF = f"""
ClusterName=lab
SlurmctldHost=node0
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=2000
EnforcePartLimits=ALL
PropagateResourceLimits=NONE
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
GresTypes=gpu
NodeName=node[1-2] CPUs={CORES} RealMemory=8000 Gres=gpu:2
PartitionName=batch Nodes=node[1-2] Default=YES MaxTime=60
PartitionName=closed Nodes=node[1-2] State=DOWN
"""
# Two of a node's own harmless devices stand in for GPUs.
GRES_CONF = "Name=gpu File=/etc/slurm/gpu[0-1]\n"
# slurmd 22.05 looks for a cgroup file system unless a version is named. A lab node has none.
CGROUP_CONF = "CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n"

INSTALL = """set -e
printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends munge slurm-client {}
ln -sf /dev/zero /etc/slurm/gpu0; ln -sf /dev/full /etc/slurm/gpu1
"""
START = """set -e
install -d -o munge /run/munge
setpriv --reuid munge --regid munge --clear-groups munged
{} </dev/null >/dev/null
"""


def set_up_slurm(lab):
    install_slurm(lab)
    start_slurm(lab)
    _on_each(lab, "rm /etc/sudoers.d/researcher")


def install_slurm(lab):
    names = {node.name: node.lan.ip for node in lab.layout.nodes}
    hosts = "127.0.0.1 localhost\n" + "".join(f"{ip} {name}\n" for name, ip in names.items())
    files = {
        "/etc/hosts": hosts,
        "/etc/munge/munge.key": os.urandom(64).hex(),
        "/etc/slurm/slurm.conf": SLURM_CONF,
        "/etc/slurm/gres.conf": GRES_CONF,
        "/etc/slurm/cgroup.conf": CGROUP_CONF,
    }
    writes = "".join(f"printf %s {shlex.quote(text)} >{path}\n" for path, text in files.items())
    _on_each(lab, INSTALL + writes)


def start_slurm(lab):
    _on_each(lab, START)
    wait_until(lambda: ssh(lab, "node0", "sinfo -hp batch -o%t", status=None) == "idle")


def slurm_file(lab, here, **settings):
    """For a controller on this machine."""
    login = {"login": f"researcher@{lab.layout.nodes[0].login_address}", "key": lab.key}
    path = here / "slurm.yml"
    path.write_text(slurm_text(**login | settings))
    return path


def slurm_text(**settings):
    settings = {"folder": FOLDER, "nodes": 2, "cpus": 1, "time": "20m"} | settings
    return "slurm:\n" + "".join(f"  {name}: {value}\n" for name, value in settings.items())


def jobs(lab):
    """The states of all jobs since Slurm started, oldest first."""
    listing = ssh(lab, "node0", "squeue -h --states=all --sort=i -o'%i %T'")
    return dict(line.split() for line in listing.splitlines())


def _on_each(lab, script):
    def run(node):
        daemon = "slurmctld" if node.name == "node0" else "slurmd"
        ssh(lab, node.name, "sudo sh", stdin=script.format(daemon))

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, lab.layout.nodes))
