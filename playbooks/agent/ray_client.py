"""Questions to Ray's head, asked without importing Ray."""

import json
import os
import socket
from collections.abc import Sequence

from .prefix import AgentError, Prefix, Report

SPARE_SECONDS = 30


def head_listens() -> bool:
    """Prompt, where Ray's own client would retry for a minute."""
    host, _, port = os.environ["RAY_ADDRESS"].rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError:
        return False
    return True


def probe(prefix: Prefix, *, nodes: Sequence[str], seconds: float) -> Report:
    """On the head: have a task run on each of these nodes. See `ray_driver.answer`."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(seconds + SPARE_SECONDS)
            connection.connect(str(prefix.ray_driver))
            connection.sendall(json.dumps({"nodes": nodes, "seconds": seconds}).encode() + b"\n")
            return dict(json.load(connection.makefile("rb")))
    except (OSError, ValueError):
        raise AgentError(f"Ray's head does not answer. {prefix.log_tail('ray')}") from None


def live_names(prefix: Prefix) -> list[str]:
    try:
        return list(probe(prefix, nodes=[], seconds=0)["in_ray"])
    except AgentError:
        return []
