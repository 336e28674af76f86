"""Check for and run the programs on this machine that the lab needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from provision.errors import NodeError
from rayrig_common.errors import InputError

# Program -> the Debian or Ubuntu package that has it.
PROGRAMS = {
    "debootstrap": "debootstrap",
    "ip": "iproute2",
    "nft": "nftables",
    "slirp4netns": "slirp4netns",
    "ssh-keygen": "openssh-client",
    "unshare": "util-linux",
}
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def require_root() -> None:
    if sys.platform != "linux":
        raise InputError("The lab is made of Linux namespaces, so it runs only on Linux.")
    if os.geteuid() != 0:
        raise InputError("The lab needs root, to make namespaces. Run this command with sudo.")


def require_programs() -> None:
    missing = [
        package for name, package in PROGRAMS.items() if not shutil.which(name, path=SYSTEM_PATH)
    ]
    if missing:
        raise InputError(f"The lab needs more programs. Run: apt-get install {' '.join(missing)}")


def run(purpose: str, *argv: str | Path, stdin: str = "") -> str:
    """Run a program and return its output; `purpose` completes "The lab could not ..."."""
    result = subprocess.run(
        argv,
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
        env=os.environ | {"PATH": SYSTEM_PATH, "LC_ALL": "C"},
        umask=0o022,
    )
    if result.returncode != 0:
        raise failure(purpose, result.stdout + result.stderr)
    return result.stdout


def failure(purpose: str, output: str) -> NodeError:
    last_lines = output.strip().splitlines()[-5:]
    return NodeError("\n  ".join([f"The lab could not {purpose}:", *last_lines]))


def chown_to_sudo_user(path: Path) -> None:
    """Give a file to whoever ran sudo, who can then use the lab without it."""
    if "SUDO_UID" in os.environ:
        os.chown(path, int(os.environ["SUDO_UID"]), int(os.environ.get("SUDO_GID", -1)))
