"""This node's Ray, within the job's share, on ports that no other job has."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from .allocation import LOOPBACK, Share, free_ports

_STORE_SHARE, _SMALLEST_STORE, _LARGEST_STORE = 0.1, 80 << 20, 2 << 30
_JOIN_SECONDS = 180
# Were these left to the agents to pick, the raylet would wait only 15 s to hear of them.
_AGENT_PORTS = (
    "dashboard-agent-listen",
    "dashboard-agent-grpc",
    "metrics-export",
    "runtime-env-agent",
)


def set_environment(scratch: Path, token: Path, address: str) -> None:
    """Before Ray is imported."""
    # Without this file Ray asks cloud metadata addresses who it runs on.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    os.environ.pop("RAY_AUTH_TOKEN", None)  # Of some other cluster, from the login shell.
    os.environ.pop("RAY_ADDRESS", None)
    os.environ.setdefault("PYTHONUSERBASE", str(Path.home() / ".local"))
    os.environ.update(
        RAYRIG_HOME=str(Path.home()),
        RAYRIG_NODE=os.environ["SLURMD_NODENAME"],
        HOME=str(scratch),
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN_PATH=str(token),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9/",  # One report is sent even when off.
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0" if address == LOOPBACK else "1",
        RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
        RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES="1",  # Slots must see which are the job's.
        RAY_TMPDIR=str(scratch),
        RAY_agent_register_timeout_ms=str(1000 * _JOIN_SECONDS),  # A shared disk may be slow.
        RAY_worker_register_timeout_seconds=str(_JOIN_SECONDS),
    )


def start_head(address: str, scratch: Path, *, dashboard: bool) -> int:
    """Returns its port."""
    ports = free_ports(address)
    port = next(ports)
    options = ["--head", f"--port={port}", f"--include-dashboard={dashboard}"]
    options += [f"--dashboard-host={LOOPBACK}", f"--dashboard-port={next(ports)}"]
    _start(address, scratch, ports, *options, "--disable-usage-stats")
    os.environ["RAY_ADDRESS"] = endpoint(address, port)
    return port


def start_worker(address: str, scratch: Path, head: str) -> None:
    _start(address, scratch, free_ports(address), f"--address={head}")


def wait_for_nodes(count: int) -> None:
    """Or go on without the slow ones, which get work when they come."""
    from ray._raylet import GcsClient  # type: ignore[attr-defined]

    gcs, deadline = GcsClient(address=os.environ["RAY_ADDRESS"]), time.monotonic() + _JOIN_SECONDS
    while len(gcs.get_all_node_info()) < count and time.monotonic() < deadline:
        time.sleep(0.2)


def endpoint(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def _start(address: str, scratch: Path, ports: Iterator[int], *options: str) -> None:
    from playbooks.agent.ray_start import start_ray

    share = Share.of(os.environ)
    store = min(_STORE_SHARE * (share.memory or 1e12), 0.5 * shutil.disk_usage("/dev/shm").free)
    store = int(max(_SMALLEST_STORE, min(store, _LARGEST_STORE)))
    own = [
        f"--node-ip-address={address}",
        f"--node-name={os.environ['SLURMD_NODENAME']}",
        f"--temp-dir={scratch}",
        f"--num-cpus={share.cpus}",
        f"--num-gpus={share.gpus}",
        f"--object-store-memory={store}",
        *([f"--memory={max(0, share.memory - store)}"] if share.memory else []),
        *(f"--{name}-port={next(ports)}" for name in _AGENT_PORTS),
        # With 0, the system picks a free one, as it does for the ports that are not named.
        *("--min-worker-port=0", "--max-worker-port=0"),
    ]
    start_ray(*own, *options)
