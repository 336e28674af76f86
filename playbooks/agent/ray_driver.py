"""A driver that stays in the head's Ray service, and answers `ray_client`.

A new driver would have to import Ray and start a worker on every node, which takes several times
as long as all the rest of an `up` with nothing to do.
"""

import json
import logging
import os
import socketserver
import threading
import time
from collections.abc import Sequence

import ray

from .prefix import Prefix, Report

NODE_LABEL = "rayrig/run"  # New at each start, as the head may still list the node's last run.


def serve(prefix: Prefix) -> None:
    ray.init(namespace="rayrig", logging_level=logging.ERROR, log_to_driver=False)
    server = socketserver.ThreadingUnixStreamServer(str(prefix.ray_driver), _Handler)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()


class _Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        self.wfile.write(json.dumps(answer(**json.loads(self.rfile.readline()))).encode())


# A lambda travels by value, and workers could not import this module.
_name_of_node = ray.remote(lambda: os.environ["RAYRIG_NODE"]).options


def answer(nodes: Sequence[str], seconds: float) -> Report:
    """Which nodes Ray counts as alive, and why any of these did not run a task."""
    tasks = {name: _name_of_node(num_cpus=0, resources={name: 1}).remote() for name in nodes}
    deadline = time.monotonic() + seconds
    failures = {}
    for name, task in tasks.items():
        try:
            if (found := ray.get(task, timeout=max(0.1, deadline - time.monotonic()))) != name:
                failures[name] = f"Its task ran on {found}."
        except ray.exceptions.GetTimeoutError:
            ray.cancel(task)
            failures[name] = (
                f"It ran no task within {seconds:g} s. Check that the head reaches it on ports "
                "6380-6389 and 20000-20999; `rayrig check` tries that."
            )
        except ray.exceptions.RayError as error:
            failures[name] = f"Its task failed: {error}"
    known = ray.nodes()  # type: ignore[no-untyped-call]
    ours = (node for node in known if node["Alive"] and NODE_LABEL in node["Labels"])
    return {"task_failures": failures, "in_ray": sorted({node["NodeName"] for node in ours})}
