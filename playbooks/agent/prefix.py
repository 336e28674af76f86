"""The one folder that holds all that rayrig puts on a node."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

Report = dict[str, Any]  # What a command tells the controller, as JSON.


class AgentError(Exception):
    """Something is wrong on this node. The message names cause and fix."""


class Prefix:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.agent = root / "bin/rayrig-node"
        self.etc = root / "etc"
        self.services = root / "etc/services"
        self.logs = root / "logs"
        self.run = root / "run"
        self.converged = root / "state/converged.json"
        self.atop_logs = root / "monitors/atop"
        # Outside the prefix, which may be on NFS or too long for the paths of Ray's sockets.
        self.ray_temp = Path(f"/tmp/rayrig-ray-{os.getuid()}")
        self.ray_driver = self.ray_temp / "driver.socket"

    def log_tail(self, service: str, lines: int = 6) -> str:
        path = self.logs / f"{service}.log"
        text = path.read_text(errors="replace") if path.exists() else ""
        return "\n".join([f"{path} ends:", *text.strip().splitlines()[-lines:]])


def read_json(path: Path) -> Any:
    """A file's content, or None where it is missing or a power cut left half of it."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def signature(path: Path) -> str | None:
    """Equal for equal files. A link stands for its target's name, which for a build is a hash."""
    if path.is_symlink():
        return str(path.readlink())
    if path.is_file():
        return f"{path.stat().st_mode & 0o777:o} {hashlib.sha256(path.read_bytes()).hexdigest()}"
    return "folder" if path.is_dir() else None


def write_whole(path: Path, text: str) -> None:
    """Write a file so that no reader sees a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
