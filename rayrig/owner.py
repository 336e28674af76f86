"""Whose a sweep is, where several people share a cluster, and perhaps one login on it."""

import getpass
import secrets
import socket
from contextlib import suppress

from filelock import FileLock
from platformdirs import user_state_path

from rayrig_common.files import atomic_write


def owner_name() -> str:
    """For people to read."""
    host = socket.gethostname().partition(".")[0]
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return f"{getpass.getuser()}@{host}"
    return host


def owner_id() -> str:
    """Of this user on this computer. Names will not do: they change, and two may be alike."""
    file = user_state_path("rayrig") / "owner"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                with atomic_write(file, durable=True) as draft:
                    draft.write_text(secrets.token_hex(8))
        return file.read_text()
    except OSError:
        return ""


def is_own(sweeps_owner_id: str) -> bool:
    """A sweep that names no owner is everybody's."""
    return not sweeps_owner_id or sweeps_owner_id == owner_id()
