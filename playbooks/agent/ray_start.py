"""`ray start`, with two changes that it has no flag for. It travels to Slurm jobs too."""

import os
from contextlib import suppress
from typing import Any

from ray.scripts.scripts import start


def start_ray(*options: str) -> None:
    os.environ["RAY_START_HOOK"] = f"{__name__}.{without_client_server.__name__}"
    with suppress(ImportError):  # A login node may have a later Ray than the lock's.
        _announce_agent_port_early()
    start.main(list(options), standalone_mode=False)


def without_client_server(parameters: Any, _is_head: bool) -> None:
    """Drivers run on the head, so nothing needs this door, whose port is fixed."""
    del os.environ["RAY_START_HOOK"]
    parameters.ray_client_server_port = None


def _announce_agent_port_early() -> None:
    """A raylet dies unless its agent writes down its port within 15 s, even a pinned port.

    A slow or busy node misses that at every try, so the port is written for it.
    """
    from ray._private.node import Node
    from ray._raylet import (  # type: ignore[attr-defined]
        DASHBOARD_AGENT_LISTEN_PORT_NAME,
        persist_port,
    )

    start_raylet = Node.start_raylet

    def announced(node: Any, *arguments: Any, **keywords: Any) -> None:
        if port := node.dashboard_agent_listen_port:
            folder = node.get_session_dir_path()
            persist_port(folder, node.node_id, DASHBOARD_AGENT_LISTEN_PORT_NAME, port)
        start_raylet(node, *arguments, **keywords)

    Node.start_raylet = announced  # type: ignore[method-assign, assignment]
