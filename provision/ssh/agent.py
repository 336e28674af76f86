"""Asking for a key's passphrase once, however many nodes need the key."""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Iterable
from pathlib import Path

_NO_AGENT = 2  # The exit status of ssh-add when it finds no agent.
# Standard input closes even if rayrig is killed. The agent removes its socket as it ends.
_WHILE_PARENT_LIVES = 'echo "$SSH_AUTH_SOCK"; read -r _; kill "$SSH_AGENT_PID"'

_lock = threading.Lock()
_unlocked: dict[Path, bool] = {}


def unlock(keys: Iterable[Path]) -> bool:
    """Put those keys that have a passphrase into an agent. Says whether any is now there."""
    if not (os.environ.get("SSH_ASKPASS") or (sys.stdin and sys.stdin.isatty())):
        return False
    with _lock:
        locked = [key for key in keys if _has_passphrase(key)]
        for key in locked:
            if key not in _unlocked:
                _ensure_agent()
                _unlocked[key] = subprocess.run(["ssh-add", "-q", "-t", "12h", key]).returncode == 0
        return any(_unlocked[key] for key in locked)


def _has_passphrase(key: Path) -> bool:
    result = subprocess.run(["ssh-keygen", "-y", "-P", "", "-f", key], capture_output=True)
    return b"passphrase" in result.stderr


def _ensure_agent() -> None:
    """Where the user runs no agent, start one that ends with this process."""
    if subprocess.run(["ssh-add", "-l"], capture_output=True).returncode != _NO_AGENT:
        return
    pipe = subprocess.PIPE
    agent = subprocess.Popen(
        ["ssh-agent", "sh", "-c", _WHILE_PARENT_LIVES],
        stdin=pipe,
        stdout=pipe,
        env=os.environ | {"TMPDIR": "/tmp"},  # A socket needs a short path.
        start_new_session=True,  # Ctrl-C must leave the keys for stopping the sweep.
    )
    atexit.register(agent.communicate, b"\n")
    assert agent.stdout
    os.environ["SSH_AUTH_SOCK"] = os.fsdecode(agent.stdout.readline().strip())
