"""What marks a cluster's resources as its own, and the key that opens its machines."""

import hashlib
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs
from filelock import FileLock

from provision.cloud.spec import CloudSpec
from provision.node import Login
from rayrig_common.errors import InputError

CLUSTER_TAG, NODE_TAG, USER_TAG = "rayrig:cluster", "rayrig:node", "rayrig:user"


@dataclass(frozen=True)
class Identity:
    cluster: str
    key: Path
    public_key: str

    @classmethod
    def of(cls, spec: CloudSpec) -> Self:
        """Unnamed clusters differ by user and by file, so no `down` takes a colleague's."""
        key = _users_key()
        public_key = key.with_suffix(".pub").read_text().strip()
        stem = re.sub("[^a-z0-9]+", "-", spec.path.stem.lower())[:24].strip("-") or "cloud"
        own = f"{stem}-{_digest(public_key + str(spec.path.resolve()))}"
        return cls(spec.name or own, key, public_key)

    @property
    def label(self) -> str:
        """How its resources' names begin. It ends in a dot, which no cluster's name has."""
        return f"rayrig-{self.cluster}."

    @property
    def key_pair(self) -> str:
        return self.label + _digest(self.public_key)

    @property
    def firewall(self) -> str:
        return f"{self.label}firewall"

    def lock(self, purpose: str) -> FileLock:
        return FileLock(self.key.with_name(f"{self.cluster}.{purpose}.lock"))

    def login(self, host: str, user: str | None, machine_id: str) -> Login:
        # A cloud hands one address to machine after machine, so host keys are pinned by id.
        options = (("HostKeyAlias", machine_id), ("IdentitiesOnly", "yes"))
        return Login(host, user=user, key=self.key, options=options)


def _users_key() -> Path:
    key = platformdirs.user_state_path("rayrig") / "cloud" / "id_ed25519"
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "rayrig", "-f", str(key)]
    try:
        key.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(key.with_suffix(".lock")):
            if not key.exists():
                subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(
            f"Cannot make the SSH key {key}: {error}. Check that OpenSSH's client is installed, "
            "or set XDG_STATE_HOME to a folder that you can write to."
        ) from None
    return key


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
