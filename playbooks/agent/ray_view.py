"""The cluster as Ray's head sees it."""

import os
import socket
import time
from collections.abc import Sequence
from typing import Any

from .prefix import Prefix, Report

NODE_LABEL = "rayrig/run"  # New at each start, as the head may still list the node's last run.
TIMEOUT_SECONDS = 20


def head_endpoint() -> tuple[str, int]:
    host, _, port = os.environ["RAY_ADDRESS"].rpartition(":")
    return host.strip("[]"), int(port)


def head_listens() -> bool:
    """Cheap, and prompt where Ray's own client would retry for a minute."""
    try:
        socket.create_connection(head_endpoint(), timeout=5).close()
    except OSError:
        return False
    return True


def connect() -> Any:
    from ray._raylet import GcsClient  # type: ignore[attr-defined]

    return GcsClient(address=os.environ["RAY_ADDRESS"])


def live_nodes(gcs: Any) -> list[Any]:
    nodes = gcs.get_all_node_info(timeout=TIMEOUT_SECONDS).values()
    return [node for node in nodes if node.state == node.ALIVE and NODE_LABEL in node.labels]


def live_names() -> list[str]:
    if not head_listens():
        return []
    from ray.exceptions import RayError

    try:
        return sorted({node.node_name for node in live_nodes(connect())})
    except RayError:
        return []


def probe(_prefix: Prefix, *, nodes: Sequence[str], seconds: float) -> Report:
    """Run a task on each of these nodes. Reports those that did not run it, with the reason."""
    import logging

    import ray

    ray.init(logging_level=logging.ERROR, log_to_driver=False)
    # A lambda travels by value, and workers could not import this module.
    name_of_node = ray.remote(lambda: os.environ["RAYRIG_NODE"]).options
    tasks = {name: name_of_node(num_cpus=0, resources={name: 1}).remote() for name in nodes}
    deadline = time.monotonic() + seconds
    failures = {}
    for name, task in tasks.items():
        try:
            if (found := ray.get(task, timeout=max(0.1, deadline - time.monotonic()))) != name:
                failures[name] = f"Its task ran on {found}."
        except ray.exceptions.GetTimeoutError:
            failures[name] = (
                f"It ran no task within {seconds:g} s. Check that the head reaches it on ports "
                "6380-6389 and 20000-20999; `rayrig check` tries that."
            )
        except ray.exceptions.RayError as error:
            failures[name] = f"Its task failed: {error}"
    return {"task_failures": failures}
