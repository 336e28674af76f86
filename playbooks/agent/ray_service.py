"""The Ray service: start this node's Ray, then stay for as long as the head counts it alive.

A live `ray start --block` does not mean a live raylet, and a worker does not rejoin a head that
has restarted. So this exits at the first sign of either, and the supervisor starts it afresh.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from typing import Any

import psutil
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.core.generated.autoscaler_pb2 import DrainNodeReason  # type: ignore[attr-defined]
from ray.exceptions import RayError

from . import ray_client, ray_driver, services
from .prefix import AgentError, Prefix, read_json, write_whole
from .ray_driver import NODE_LABEL
from .ray_start import start_ray

CHECK_SECONDS = 2
ANSWER_SECONDS = 20
RETRY_SECONDS = 60
VITAL = {"raylet", "gcs_server"}
MEMBERS_KEY, NAMESPACE = b"members", b"rayrig"
# The only reason that a busy node accepts. With no deadline, it finishes what it is running.
DRAIN_REASON = DrainNodeReason.DRAIN_NODE_REASON_PREEMPTION
OWN_RESOURCE = 10_000
SMALLEST_OBJECT_STORE = 80 << 20


def supervise_ray(prefix: Prefix, *options: str) -> None:
    name, run, is_head = os.environ["RAYRIG_NODE"], secrets.token_hex(8), "--head" in options
    os.chdir(os.environ["HOME"])
    _clear_temp(prefix)
    os.environ["TMPDIR"] = str(prefix.ray_temp)  # So that a purge finds what Ray leaves behind.
    if not is_head:
        _wait_until_member(name)
    own = [
        f"--node-ip-address={os.environ['RAYRIG_NODE_ADDRESS']}",
        f"--node-name={name}",
        f"--resources={json.dumps({name: OWN_RESOURCE})}",
        f"--labels={NODE_LABEL}={run}",
        f"--temp-dir={prefix.ray_temp}",
        f"--object-store-memory={_object_store_bytes()}",
    ]
    start_ray(*own, *options)
    children = [_Child(process) for process in psutil.Process().children()]
    gcs = GcsClient(address=os.environ["RAY_ADDRESS"])
    if is_head:
        _admit_members(prefix, gcs)
        ray_driver.serve(prefix)
        _run_hooks(prefix)
    write_whole(prefix.run / "ray.joined", json.dumps(services.last_start(prefix, "ray")))
    while True:
        time.sleep(CHECK_SECONDS)
        for child in children:
            child.check()
        try:
            if run not in {node.labels[NODE_LABEL] for node in _live_nodes(gcs)}:
                raise AgentError("The head no longer counts this node as alive.")
            if is_head and not prefix.ray_driver.exists():
                raise AgentError(f"{prefix.ray_temp}, which holds Ray's sockets, was emptied.")
            if is_head:
                _admit_members(prefix, gcs)
        except RayError as error:
            if not _is_passing(error):
                raise AgentError(f"The head no longer knows this node: {error}") from None


class _Child:
    """One of Ray's processes. The dashboard and its like are not worth the running trials."""

    def __init__(self, process: psutil.Process) -> None:
        self.process, self.name, self.command = process, process.name(), process.cmdline()
        self.next_try = 0.0

    def check(self) -> None:
        if self.process.is_running() and self.process.status() != psutil.STATUS_ZOMBIE:
            return
        if self.name in VITAL:
            raise AgentError(f"Ray's {self.name} has ended.")
        if time.monotonic() > self.next_try:
            self.next_try = time.monotonic() + RETRY_SECONDS
            self.process.wait()
            self.process = psutil.Popen(self.command)


def _live_nodes(gcs: Any) -> list[Any]:
    nodes = gcs.get_all_node_info(timeout=ANSWER_SECONDS).values()
    return [node for node in nodes if node.state == node.ALIVE and NODE_LABEL in node.labels]


def _is_passing(error: RayError) -> bool:
    """Whether the head is only slow or cut off. If that lasts, the raylet gives up by itself."""
    return any(sign in str(error).lower() for sign in ("timed out", "timeout", "deadline"))


def _wait_until_member(name: str) -> None:
    """A node that has left the list stays here, also after a reboot, until it is listed again."""
    while not ray_client.head_listens():
        time.sleep(0.5)
    gcs = GcsClient(address=os.environ["RAY_ADDRESS"])
    while name not in json.loads(gcs.internal_kv_get(MEMBERS_KEY, NAMESPACE) or "[]"):
        time.sleep(0.5)


def _admit_members(prefix: Prefix, gcs: Any) -> None:
    """Publish the node list, and drain the nodes that have left it."""
    if not (members := read_json(prefix.etc / "members.json")):
        return
    gcs.internal_kv_put(MEMBERS_KEY, json.dumps(members).encode(), True, NAMESPACE)
    for node in _live_nodes(gcs):
        if node.node_name not in members:
            gcs.drain_node(node.node_id.hex(), DRAIN_REASON, "left the list", 0)


def _run_hooks(prefix: Prefix) -> None:
    environment = os.environ | {"HOME": os.environ["RAYRIG_HOME"]}
    for hook in sorted((prefix.root / "on-start").glob("[!.]*")):
        try:
            subprocess.Popen([hook], env=environment, stdin=subprocess.DEVNULL)
        except OSError as error:
            sys.stderr.write(f"{hook} did not start: {error.strerror}\n")


def _clear_temp(prefix: Prefix) -> None:
    """Ray trips over what an earlier run left. Only its logs are kept, to show why it ended."""
    temp, kept = prefix.ray_temp, prefix.logs / "ray-previous"
    temp.mkdir(mode=0o700, exist_ok=True)
    if temp.lstat().st_uid != os.getuid():
        raise AgentError(f"{temp} belongs to another user. Have it removed.")
    if (logs := temp / "session_latest/logs").is_dir():
        shutil.rmtree(kept, ignore_errors=True)
        shutil.move(logs, kept)
    for entry in temp.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def _object_store_bytes() -> int:
    """Ray's own share of memory, but within /dev/shm, which it refuses to outgrow."""
    room = min(0.3 * psutil.virtual_memory().available, 0.9 * shutil.disk_usage("/dev/shm").free)
    return max(int(room), SMALLEST_OBJECT_STORE)
