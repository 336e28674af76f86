"""The one folder that holds all that rayrig puts on a node."""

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
        self.installed = root / "state/installed"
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


def write_whole(path: Path, text: str, mode: int = 0o644) -> None:
    """Write a file so that no reader sees a part of it, or sees it with a wider mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch(0o600)
    draft.write_text(text, encoding="utf-8")
    draft.chmod(mode)
    draft.replace(path)
