"""Waiting until this node's services do their jobs, and saying why if they do not."""

import os
import time
from collections.abc import Callable

from . import monitors, ray_view, services
from .prefix import AgentError, Prefix, read_json

POLL_SECONDS = 0.2
STARTS = 3  # A service that has started this often without getting ready is failing.
UNREACHABLE_SECONDS = 10


def settle(prefix: Prefix, *, seconds: float, head: str) -> None:
    """On a worker, call this once the head has settled."""
    deadline = time.monotonic() + seconds
    if head != os.environ["RAYRIG_NODE"]:
        _reach_head(head)
    readiness = {"ray": has_joined, **monitors.SAMPLERS}
    for name in services.described(prefix):
        _wait(prefix, name, readiness.get(name, lambda _: True), deadline)


def has_joined(prefix: Prefix) -> bool:
    return bool(read_json(prefix.run / "ray.joined") == services.last_start(prefix, "ray"))


def _reach_head(head: str) -> None:
    deadline = time.monotonic() + UNREACHABLE_SECONDS
    while not ray_view.head_listens():
        if time.monotonic() > deadline:
            raise AgentError(
                f"It cannot reach {head} on {os.environ['RAY_ADDRESS']}, though SSH works. Open "
                "that port between the nodes, or set rayrig_address to addresses on a common LAN."
            )
        time.sleep(POLL_SECONDS)


def _wait(prefix: Prefix, name: str, is_ready: Callable[[Prefix], bool], deadline: float) -> None:
    starts = set()
    while not (services.state(prefix, name) == "running" and is_ready(prefix)):
        starts.add(services.last_start(prefix, name).get("time"))
        if len(starts) > STARTS:
            raise AgentError(f"The {name} service keeps failing. {prefix.log_tail(name)}")
        if time.monotonic() > deadline:
            raise AgentError(f"The {name} service did not get ready. {prefix.log_tail(name)}")
        time.sleep(POLL_SECONDS)
