"""What one node has, as far as a shell can tell."""

import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import playbooks
from playbooks.controller import scripts
from provision.errors import NodeError
from provision.ssh.remote import Remote

Settings = Mapping[str, object]  # A node's `rayrig_*` variables, over the roles' defaults.
Sudo = Literal["works", "unwanted", "locked", "wrong password", "absent"]

TIMEOUT_SECONDS = 60
_ROLES = Path(playbooks.__file__).with_name("roles")


@dataclass(frozen=True)
class Facts:
    system: str  # Such as "debian-12".
    machine: str
    sudo: Sudo
    prefix: str
    installed: bool
    cores: int
    memory: int  # Sizes are in bytes.
    free_disk: int
    file_system: str
    free_shared_memory: int
    open_files: int
    busy_ports: frozenset[int]
    gpus: tuple[str, ...]  # Those that the driver shows.
    gpu_cards: int  # Those on the bus.
    clock_skew: float  # Seconds ahead of this machine.
    # The script's own lines, as the playbooks get them.
    report: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)


def gather_facts(remote: Remote, settings: Settings) -> Facts:
    """Runs the script that `up` starts with, so that the two cannot disagree."""
    may_sudo = settings["rayrig_sudo"]
    password = remote.node.variables.get("ansible_become_password") if may_sudo else None
    verdict = _try_password(remote, str(password)) if password else None
    report = _run_script(
        remote,
        prefix=settings["rayrig_prefix"],
        given_address=remote.node.address or "",
        may_sudo=may_sudo,
        has_password=verdict == "works",
        packages=settings["rayrig_apt_packages"],
        upgrades=settings["rayrig_upgrade"],
        only_looks=True,
        will_change=False,
    )
    return Facts(
        system=report["system"],
        machine=report["machine"],
        sudo=verdict or report["sudo"],
        prefix=report["prefix"],
        installed=report["has_python"],
        cores=int(report["cores"]),
        memory=int(report["memory"]),
        free_disk=int(report["free_disk"]),
        file_system=report["file_system"],
        free_shared_memory=int(report["free_shared_memory"] or 0),
        open_files=int(report["open_files"]),
        busy_ports=frozenset(map(int, report["busy_ports"].split())),
        gpus=tuple(filter(None, report["gpus"].split(","))),
        gpu_cards=int(report["gpu_cards"]),
        clock_skew=_clock_skew(remote),
        report=report,
    )


def _try_password(remote: Remote, password: str) -> Sudo:
    script = "LC_ALL=C sudo -S -k -p '' true 2>&1 && echo accepted || true"
    answer = remote.run(
        ["sh", "-c", script], stdin=f"{password}\n".encode(), timeout=TIMEOUT_SECONDS
    )
    if answer.endswith(b"accepted\n"):
        return "works"
    words = (b"incorrect password", b"Authentication failed")  # Of sudo, and of sudo-rs.
    return "wrong password" if any(each in answer for each in words) else "absent"


def _run_script(remote: Remote, **variables: object) -> dict[str, Any]:
    files = (_ROLES / "facts/files/gather.sh", Path(__file__).with_name("facts.sh"))
    packed = scripts.pack(
        "\n".join(file.read_text() for file in files),
        variables,
        {"manifest.sh": (_ROLES / "software/files/manifest.sh").read_bytes()},
    )
    with remote.popen(["sh", "-c", scripts.OPEN_AND_RUN]) as process:
        stdout, stderr = _finish(remote, process, packed)
    report = scripts.read_report(stdout)
    if "gpu_cards" not in report:
        raise NodeError(
            f"{remote.node.name}: {scripts.error_text(stderr) or 'Gathering its facts broke off.'}"
        )
    return report


def _clock_skew(remote: Remote) -> float:
    with remote.popen(["sh", "-c", "read -r _; date +%s.%N"]) as process:
        asked = time.time()
        answer, _ = _finish(remote, process, b"\n")
        answered = time.time()
    if not answer:
        raise NodeError(f"{remote.node.name}: The connection broke off. Run the check again.")
    # The node read its clock at some moment in between; only what lies outside that is certain.
    return float(answer) - min(max(float(answer), asked), answered)


def _finish(remote: Remote, process: subprocess.Popen[bytes], stdin: bytes) -> tuple[str, str]:
    try:
        stdout, stderr = process.communicate(stdin, TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        raise NodeError(
            f"{remote.node.name}: No answer in {TIMEOUT_SECONDS} s. Look for a hung NFS mount."
        ) from None
    return stdout.decode(errors="replace"), stderr.decode(errors="replace")
