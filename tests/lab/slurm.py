"""Debian's Slurm on lab nodes. node0 is the login node and controller."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.lab.nodes import ssh, wait_until

FOLDER = "/shared/rayrig"
CORES = os.cpu_count()

# Nothing here uses cgroups, which belong to the machine that the lab runs on.
SLURM_CONF = f"""
ClusterName=lab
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
NodeName=DEFAULT CPUs={CORES} RealMemory=8000 Gres=gpu:2
"""
PARTITION = "PartitionName=batch Nodes=ALL Default=YES MaxTime=60\n"
# Two of a node's own harmless devices stand in for GPUs.
GRES_CONF = "Name=gpu File=/etc/slurm/gpu[0-1]\n"
# slurmd 22.05 looks for a cgroup file system unless a version is named. A lab node has none.
CGROUP_CONF = "CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n"

INSTALL = """set -e
printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends munge slurm-client {}
rm /usr/sbin/policy-rc.d
ln -sf /dev/zero /etc/slurm/gpu0; ln -sf /dev/full /etc/slurm/gpu1
"""
START = """install -d -o munge /run/munge
setpriv --reuid munge --regid munge --clear-groups munged
for daemon in {}; do $daemon </dev/null >/dev/null; done
"""
SHARE_SOFTWARE = """set -e
mkdir -p slurm/software; cd slurm/software
cp /opt/rayrig/.rayrig .; cp -al /opt/rayrig/bundles .
"""
STOP = "sudo pkill -KILL -x 'slurm.*|munged' && rm -rf slurm"


def set_up_slurm(lab):
    """node1 and node2 compute, and the user loses sudo. The lab must have a shared folder."""
    hosts = "".join(f"{node.lan.ip} {node.name}\n" for node in lab.layout.nodes)
    start_slurm(
        lab,
        {"node0": "slurmctld", "node1": "slurmd", "node2": "slurmd"},
        "SlurmctldHost=node0\nNodeName=node[1-2]\n",
        {"/etc/hosts": f"127.0.0.1 localhost\n{hosts}"},
    )
    for node in lab.layout.nodes:
        ssh(lab, node.name, "sudo rm /etc/sudoers.d/researcher")


@contextmanager
def one_node_slurm(lab, here):
    """Slurm on the head of a lab that is up, and a file for it.

    Its folder starts with the software that `up` built, so that none has to be built again.
    """
    nodes = "SlurmctldHost=node0(127.0.0.1)\nNodeName=node0 NodeAddr=127.0.0.1\n"
    start_slurm(lab, {"node0": "slurmctld slurmd"}, nodes, {})
    ssh(lab, "node0", SHARE_SOFTWARE)
    try:
        yield slurm_file(lab, here, folder="slurm", nodes=1, cpus=min(2, CORES))
    finally:
        ssh(lab, "node0", STOP)


def start_slurm(lab, daemons, nodes, more_files):
    files = more_files | {
        "/etc/munge/munge.key": os.urandom(64).hex(),
        "/etc/slurm/slurm.conf": SLURM_CONF + nodes + PARTITION,
        "/etc/slurm/gres.conf": GRES_CONF,
        "/etc/slurm/cgroup.conf": CGROUP_CONF,
    }
    writes = "".join(f"printf %s {shlex.quote(text)} >{path}\n" for path, text in files.items())

    def start(node):
        script = INSTALL.format(daemons[node]) + writes + START.format(daemons[node])
        ssh(lab, node, "sudo sh", stdin=script)

    with ThreadPoolExecutor() as pool:
        list(pool.map(start, daemons))
    wait_until(lambda: ssh(lab, "node0", "sudo sinfo -hp batch -o%t", status=None) == "idle")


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
