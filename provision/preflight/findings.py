"""What a node's facts mean for a cluster, and the fix for each trouble."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from provision.node import Node, Role
from provision.preflight.facts import Facts, Settings

GB = 10**9
SYSTEMS = re.compile(r"debian-1[123]|ubuntu-2[0246]\.04|(rocky|almalinux|rhel)-[89](\.\d+)?")
# The recipes of the role `environment` refuse to start with a little less.
DISK_FOR_BASE, DISK_FOR_LIBRARIES, DISK_WITH_CUDA, DISK_TO_RUN = 1 * GB, 4 * GB, 18 * GB, 1 * GB
LEAST_MEMORY = 2 * GB
LEAST_SHARED_MEMORY = GB // 4
LEAST_OPEN_FILES = 8192
MOST_SKEW_SECONDS = 2
HEAD_PORT, DASHBOARD_PORT, NODE_PORTS = 6379, 8265, range(6380, 6390)
_NEED_SUDO = ("rayrig_apt_packages", "rayrig_upgrade", "rayrig_nat")


@dataclass(frozen=True)
class Finding:
    node: str
    check: str
    message: str  # The cause, then the fix.
    fatal: bool = False  # Whether the cluster will not work until it is fixed.


def judge(node: Node, settings: Settings, facts: Facts) -> list[Finding]:
    checks = {
        "sudo": _sudo(settings, facts),
        "system": _system(facts),
        "disk": _disk(settings, facts),
        "memory": _memory(facts),
        "clock": _clock(facts),
        "ports": _ports(node.role, settings, facts),
        "gpus": _gpus(facts),
    }
    obstacles = (text for name, text in facts.report.items() if name.startswith("obstacle_"))
    refusals = (text.partition(" ") for text in obstacles)  # The check, then the message.
    return [Finding(node.name, check, message, fatal=True) for check, _, message in refusals] + [
        Finding(node.name, check, message, fatal)
        for check, troubles in checks.items()
        for message, fatal in troubles
    ]


Troubles = Iterator[tuple[str, bool]]


def _sudo(settings: Settings, facts: Facts) -> Troubles:
    if facts.sudo == "wrong password":
        yield "sudo refuses the password. Check it, or ansible_become_password.", True
    elif facts.sudo != "works":
        cause, fix = {
            # sudo also asks for the password of a user whom it will refuse.
            "locked": ("sudo asks for a password", "If you have one, give it with -K."),
            "absent": ("The user has no sudo", "Ask the machine's owner for it."),
            "unwanted": ("rayrig_sudo is false", "Leave out one or the other."),
        }[facts.sudo]
        # A missing tar has a finding of its own.
        missing = set(facts.report["missing_packages"].split()) - {"tar"}
        wishes = {**settings, "rayrig_apt_packages": missing}
        wanted = [name for name in _NEED_SUDO if wishes[name]]
        if wanted:
            yield f"{cause}, and {' and '.join(wanted)} cannot do without sudo. {fix}", True
        elif facts.sudo != "unwanted":
            result = "`up` installs in the home folder, with no systemd units or system packages"
            yield f"{cause}, so {result}. {fix} To accept this, set rayrig_sudo: false.", False


def _system(facts: Facts) -> Troubles:
    if not SYSTEMS.fullmatch(facts.system):
        known = "Debian 11 to 13, Ubuntu 20.04 to 26.04, or Rocky Linux, AlmaLinux or RHEL 8 or 9"
        yield f"rayrig does not know {facts.system}. If `up` fails, use {known}.", False
    if facts.open_files < LEAST_OPEN_FILES:
        fix = f"Raise nofile to {LEAST_OPEN_FILES} or more in /etc/security/limits.conf."
        yield f"A process may open only {facts.open_files} files, too few for Ray. {fix}", False


def _disk(settings: Settings, facts: Facts) -> Troubles:
    cuda = facts.gpus if settings["rayrig_cuda"] == "auto" else settings["rayrig_cuda"]
    to_install = 0 if facts.installed else DISK_FOR_BASE
    if "libraries-" not in facts.report["builds"]:
        to_install += DISK_WITH_CUDA if cuda else DISK_FOR_LIBRARIES
    if facts.free_disk < (needed := to_install or DISK_TO_RUN):
        sizes = f"{facts.free_disk / GB:.1f} GB free for {facts.prefix}, and {needed // GB} GB"
        yield f"It has {sizes} are needed. Make room, or set rayrig_prefix.", to_install > 0
    if facts.file_system.startswith("nfs"):
        fix = "Set rayrig_prefix to a folder on a local disk."
        yield f"{facts.prefix} is on NFS, which is slow and unsafe for a journal. {fix}", False


def _memory(facts: Facts) -> Troubles:
    if facts.memory < LEAST_MEMORY:
        fix = "Use a larger node, or sweep with --slots 1."
        yield f"{facts.memory / GB:.1f} GB of memory is little for TensorFlow. {fix}", False
    if facts.free_shared_memory < LEAST_SHARED_MEMORY:
        cause = f"/dev/shm has {facts.free_shared_memory // 10**6} MB free for Ray's object store."
        yield f"{cause} Enlarge it: sudo mount -o remount,size=30% /dev/shm", False


def _clock(facts: Facts) -> Troubles:
    if abs(facts.clock_skew) > MOST_SKEW_SECONDS:
        side = "ahead of" if facts.clock_skew > 0 else "behind"
        cause = f"Its clock is {abs(facts.clock_skew):,.0f} s {side} this machine's."
        yield f"{cause} On whichever is wrong, run: sudo timedatectl set-ntp true", False


def _ports(role: Role, settings: Settings, facts: Facts) -> Troubles:
    movable = ["rayrig_netdata_port"]
    fixed = set(NODE_PORTS)
    if role == "head":
        fixed |= {HEAD_PORT, DASHBOARD_PORT}
        if settings["rayrig_jupyter"]:
            movable.append("rayrig_jupyter_port")
    for port in sorted(fixed & facts.busy_ports):
        yield (
            f"Port {port}, which Ray needs, is in use. End what `sudo ss -ltnp` shows on it.",
            True,
        )
    for variable in movable:
        if (chosen := settings[variable]) in facts.busy_ports:
            yield f"Port {chosen} is in use. End what listens there, or set {variable}.", True


def _gpus(facts: Facts) -> Troubles:
    if facts.gpu_cards and not facts.gpus:
        fix = "Install NVIDIA's driver, until `nvidia-smi` lists it."
        yield f"It has an NVIDIA card with no driver, so trials will use the CPU. {fix}", False
