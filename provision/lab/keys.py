"""The SSH keys of a lab."""

from pathlib import Path

from provision.lab import host
from provision.lab.image import CACHE
from provision.lab.layout import LabMachine


def host_key(machine: LabMachine) -> Path:
    """An address keeps its key from lab to lab, so that no client warns of a changed one."""
    return key_pair(CACHE / "host-keys" / machine.control.ip.packed.hex())


def key_pair(private: Path) -> Path:
    """Make the key and its `.pub` unless they exist."""
    if not private.exists():
        private.parent.mkdir(exist_ok=True)
        options = ("-q", "-t", "ed25519", "-N", "", "-C", "rayrig-lab")
        host.run("make a key", "ssh-keygen", *options, "-f", private)
    return private
