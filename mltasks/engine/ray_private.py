"""What the engine uses of Ray's private interface. Check it before raising Ray's version cap.

remote.py has a few more uses, since it runs on workers that cannot import this yet.
"""

import contextlib
import os
import socket
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import psutil

_DRIVER_LOG = "python-core-driver-"
_WATCH_SECONDS = 0.2
_NO_PORT = -1  # As the dashboard's agent says where Ray is installed without its extras.
_LOCAL_CONFIG = {
    # The raylet calls its object store before that listens, and would then sleep for a second.
    "raylet_client_connect_timeout_milliseconds": 10,
    "raylet_client_num_connect_attempts": 1000,
    "enable_metrics_collection": False,
    "enable_pipe_based_agent_to_parent_health_check": True,  # Their input ends with the raylet.
}


@contextlib.contextmanager
def local_node(name: str, temp_dir: Path, object_store_bytes: int) -> Iterator[str]:
    """Run a Ray of one node, and give its address.

    Even with `include_dashboard=False`, `ray.init` would start a dashboard, its agent, an
    autoscaler and a log monitor. Each is a process that imports Ray, and then polls.
    """
    # The raylet does not wait for an agent whose port it knows. Should another process take the
    # port first, the raylet dies, and `_watch` sees to a new one.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        agent_port = probe.getsockname()[1]
    node = _head_without_dashboard(
        node_name=name,
        temp_dir=str(temp_dir),
        object_store_memory=object_store_bytes,
        no_monitor=True,
        include_log_monitor=False,
        runtime_env_agent_port=agent_port,
        _system_config=dict(_LOCAL_CONFIG),
    )
    over = threading.Event()
    watcher = threading.Thread(target=_watch, args=(node, over), daemon=True)
    watcher.start()
    try:
        yield node.address
    finally:
        over.set()
        watcher.join()
        node.kill_all_processes(check_alive=False, allow_graceful=True)


def _head_without_dashboard(**parameters: Any) -> Any:
    import ray
    from ray._private import ray_constants, services
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    raylet: Any = ray._raylet

    class Head(Node):
        def start_api_server(self, **_: object) -> None:
            """Only tell the raylet not to wait for the ports of the dashboard's agent."""
            for name in ("METRICS_AGENT", "METRICS_EXPORT", "DASHBOARD_AGENT_LISTEN"):
                port_name = getattr(raylet, f"{name}_PORT_NAME")
                raylet.persist_port(self._session_dir, self.node_id, port_name, _NO_PORT)

    def interpreter(component: str, *arguments: Any, **options: Any) -> Any:
        if component == ray_constants.PROCESS_TYPE_DASHBOARD_AGENT:
            return ["/bin/sh", "-c", "exec cat"]  # A raylet lives only as long as this process.
        return python(component, *arguments, **options)

    python = services._build_python_executable_command_memory_profileable
    services._build_python_executable_command_memory_profileable = interpreter
    # Ray would import all of the dashboard's libraries, only to see whether they are there.
    sys.modules["ray.dashboard.optional_deps"] = None  # type: ignore[assignment]
    return Head(RayParams(**parameters), head=True, shutdown_at_exit=False)


def _watch(node: Any, over: threading.Event) -> None:
    """Exit if the raylet dies, and start the log monitor once a trainer has joined as a driver."""
    logs, has_monitor = Path(node.get_logs_dir_path()), False
    while not over.wait(_WATCH_SECONDS):
        if "raylet" in dict(node.dead_processes()):
            sys.stderr.write("its Ray has died.\n")
            os._exit(1)  # The rest of Ray ends with this process, and the supervisor starts anew.
        if not has_monitor and len(list(logs.glob(f"{_DRIVER_LOG}*.log"))) > 1:
            node.start_log_monitor()  # It lives as long as this thread.
            has_monitor = True


def draining_nodes() -> Collection[str]:
    from ray._private.state import state

    return state.get_draining_nodes()


def free_resources() -> dict[str, dict[str, float]]:
    """By node id."""
    from ray._private.state import state

    return dict(state.available_resources_per_node())  # type: ignore[no-untyped-call]


def was_drained(node_id: str, listed: Iterable[Mapping[str, object]]) -> bool:
    """Of a dead node, given `ray.nodes()`. An idle one may go before it is seen to drain."""
    from ray.core.generated import common_pb2

    death = common_pb2.NodeDeathInfo  # type: ignore[attr-defined]
    reasons = (death.AUTOSCALER_DRAIN_IDLE, death.AUTOSCALER_DRAIN_PREEMPTED)
    return any(each["NodeID"] == node_id and each.get("DeathReason") in reasons for each in listed)


def show_nodes_gpus() -> None:
    """Older Rays blank CUDA_VISIBLE_DEVICES in an actor that holds no GPU. This undoes that."""
    from ray._private.worker import global_worker

    if (visible := global_worker.original_visible_accelerator_ids.get("GPU")) is None:
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    else:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(visible)


def has_driver(processes: Iterable[psutil.Process]) -> bool:
    """Whether one of them has joined this worker's Ray. A driver keeps its log there open."""
    from ray._private import worker

    if worker._global_node is None:
        return False
    logs = os.path.realpath(worker._global_node.get_logs_dir_path())
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if any(f.path.startswith(f"{logs}/{_DRIVER_LOG}") for f in process.open_files()):
                return True
    return False


def nvml() -> Any:
    """NVIDIA's Python binding of its management library, of which Ray has a copy."""
    from ray._private.thirdparty import pynvml

    return pynvml
