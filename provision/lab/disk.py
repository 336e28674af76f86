"""The files that a lab machine adds to the image: host name, SSH keys and package settings."""

import os
import ssl
import uuid
from pathlib import Path
from urllib.request import getproxies_environment

from provision.lab import host
from provision.lab.hub import NAME_SERVER
from provision.lab.image import CACHE
from provision.lab.layout import LabLayout, LabMachine
from provision.lab.options import USER, Sudo

SUDO_RULES = {Sudo.FREE: "ALL=(ALL:ALL) NOPASSWD: ALL", Sudo.PASSWORD: "ALL=(ALL:ALL) ALL"}
SSHD_CONFIG = """\
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/authorized_keys/%u
AuthenticationMethods publickey
PermitRootLogin no
UsePAM yes
PrintMotd no
AcceptEnv LANG LC_*
Subsystem sftp /usr/lib/openssh/sftp-server
"""
APT_SETTINGS = ("http", "https", "Check-Valid-Until", "Check-Date", "Retries", "Languages")
PIP_AND_CONDA_SETTINGS = ("etc/pip.conf", "etc/conda/.condarc", "etc/conda/condarc")


def write_disk(
    disk: Path, machine: LabMachine, layout: LabLayout, public_key: str, settings: dict[str, str]
) -> None:
    """Fill the folder that is laid over the image. `settings` is from `package_settings`."""
    key = host_key(machine)
    files = settings | {
        "etc/hostname": f"{machine.name}\n",
        "etc/hosts": f"127.0.0.1 localhost\n127.0.1.1 {machine.name}\n::1 localhost\n",
        "etc/machine-id": f"{uuid.uuid4().hex}\n",
        "etc/resolv.conf": f"nameserver {NAME_SERVER}\n",
        "etc/ssh/sshd_config": SSHD_CONFIG,
        "etc/ssh/ssh_host_ed25519_key": key.read_text(),
        "etc/ssh/ssh_host_ed25519_key.pub": key.with_suffix(".pub").read_text(),
        f"etc/ssh/authorized_keys/{USER}": public_key,
    }
    if rule := SUDO_RULES.get(layout.options.sudo):
        files[f"etc/sudoers.d/{USER}"] = f"{USER} {rule}\n"
    for name, text in files.items():
        (disk / name).parent.mkdir(parents=True, exist_ok=True)
        (disk / name).write_text(text)
    for path in (disk, *disk.rglob("*")):  # Whatever the umask is.
        path.chmod(0o755 if path.is_dir() else 0o600 if path.name.endswith("_key") else 0o644)


def package_settings() -> dict[str, str]:
    """The files with which a node gets packages as this machine does, by their path on a node."""
    files = {
        name: Path("/", name).read_text()
        for name in PIP_AND_CONDA_SETTINGS
        if Path("/", name).is_file()
    }
    if bundle := ssl.get_default_verify_paths().cafile:
        # The second copy keeps these authorities when the node's ca-certificates is upgraded.
        for name in ("etc/ssl/certs/ca-certificates", "usr/local/share/ca-certificates/controller"):
            files[f"{name}.crt"] = Path(bundle).read_text()
    if os.access("/usr/bin/apt-config", os.X_OK):
        options = (f"Acquire::{name}" for name in APT_SETTINGS)
        dump = host.run("read apt's settings", "apt-config", "dump", "--no-empty", *options)
        files["etc/apt/apt.conf.d/90controller"] = dump
    proxies = getproxies_environment().items()
    files["etc/environment"] = "".join(f"{scheme}_proxy={url}\n" for scheme, url in proxies)
    return files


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
