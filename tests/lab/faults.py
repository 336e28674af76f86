"""Things that go wrong on a testbed. Each one happens, lasts a while, and is put right."""

import subprocess
import time

from tests.lab.nodes import ssh

HEAD, WORKERS = "node0", ("node1", "node2")
NODES = (HEAD, *WORKERS)
BROKEN = "/tmp/broken"


def _kill(lab, node, pattern):
    """Kill one process on a node. False if there was none."""
    script = f"pid=$(pgrep -of '{pattern}') && kill -9 $pid && echo killed"
    return ssh(lab, node, script, status=None) == "killed"


def kill_a_trial(lab, rng):
    return _kill(lab, rng.choice(NODES), "[r]unner/__main__")


def kill_a_worker(lab, rng):
    return _kill(lab, rng.choice(NODES), "[r]ay::Slot")


def kill_a_raylet(lab, rng):
    return _kill(lab, rng.choice(WORKERS), "[r]aylet/raylet")


def kill_the_scheduler(lab, rng):
    return _kill(lab, HEAD, "[m]ltasks.engine schedule")


def _power_cut(lab, node, rng):
    lab.kill(node)
    time.sleep(rng.uniform(0, 3))
    lab.boot(node)
    return True


def cut_a_workers_power(lab, rng):
    return _power_cut(lab, rng.choice(WORKERS), rng)


def cut_the_heads_power(lab, rng):
    return _power_cut(lab, HEAD, rng)


def cut_the_lan(lab, rng):
    """For a moment, which Ray rides out, or for long enough that it declares the node dead."""
    number = rng.randrange(len(NODES))
    find = f"ip -o addr show to {lab.layout.nodes[number].lan} | cut -d' ' -f2"
    seconds = rng.choice((2, 2, 25))
    script = f"set -e; lan=$({find}); ip link set $lan down; sleep {seconds}; ip link set $lan up"
    ssh(lab, NODES[number], "sudo sh", stdin=script)
    return True


def fill_a_disk(lab, rng):
    """Lay a tiny, full file system over the place where a node's trials write."""
    script = """
        set -e
        cd "$(ls -dt /opt/rayrig/sweeps/work/*/*/ | head -n 1)"
        mount -t tmpfs -o size=4k,mode=777 full attempts
        head -c 4096 /dev/zero >attempts/filler
        sleep 3
        umount -l attempts
    """
    return in_mounts_of(lab, rng.choice(NODES), script)


def in_mounts_of(lab, node, script):
    """Root on a node may not mount, so this enters the node's own namespaces from outside."""
    spaces = f"/proc/{lab.first_process(node)}/ns"
    enter = ["nsenter", f"--mount={spaces}/mnt", f"--pid={spaces}/pid_for_children"]
    return subprocess.run([*enter, "sh", "-c", script], check=False).returncode == 0


def break_a_node(lab, rng):
    """Every trial raises there for a while. Trainers have to look for the file."""
    ssh(lab, rng.choice(NODES), f"touch {BROKEN}; sleep 5; rm {BROKEN}")
    return True


FAULTS = {
    break_a_node: 2,
    kill_a_trial: 5,
    kill_a_worker: 4,
    fill_a_disk: 3,
    cut_the_lan: 3,
    kill_the_scheduler: 2,
    kill_a_raylet: 1,
    cut_a_workers_power: 2,
    cut_the_heads_power: 1,
}
