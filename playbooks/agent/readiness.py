"""Whether each service does its job, and waiting until it does."""

import json
import os
import socket
import subprocess
import time

from . import ray_client, services
from .prefix import AgentError, Prefix, read_json

POLL_SECONDS = 0.2
STARTS = 3  # A service that has started this often without getting ready is failing.
UNREACHABLE_SECONDS = 10


def is_ready(prefix: Prefix, name: str) -> bool:
    checks = {"ray": _ray_has_joined, "atop": _atop_has_sample, "netdata": _netdata_has_sample}
    return name not in checks or checks[name](prefix)


def wait(prefix: Prefix, seconds: str, head: str | None = None) -> None:
    """Wait for all services, or say why one fails. A worker names its head, which must be ready."""
    deadline = time.monotonic() + float(seconds)
    if head:
        _reach_head(head)
    for name in services.installed(prefix):
        if services.state(prefix, name) == "waiting":
            continue  # For the libraries, which this run leaves out.
        starts = set()
        while not (services.state(prefix, name) == "running" and is_ready(prefix, name)):
            starts.add(services.last_start(prefix, name).get("time"))
            if len(starts) > STARTS:
                raise AgentError(f"The {name} service keeps failing. {prefix.log_tail(name)}")
            if time.monotonic() > deadline:
                raise AgentError(f"The {name} service did not get ready. {prefix.log_tail(name)}")
            time.sleep(POLL_SECONDS)


def _reach_head(head: str) -> None:
    deadline = time.monotonic() + UNREACHABLE_SECONDS
    while not ray_client.head_listens():
        if time.monotonic() > deadline:
            raise AgentError(
                f"It cannot reach {head} on {os.environ['RAY_ADDRESS']}, though SSH works. Open "
                "that port between the nodes, or set rayrig_address to addresses on a common LAN."
            )
        time.sleep(POLL_SECONDS)


def _ray_has_joined(prefix: Prefix) -> bool:
    return bool(read_json(prefix.run / "ray.joined") == services.last_start(prefix, "ray"))


def _atop_has_sample(prefix: Prefix) -> bool:
    if not (log := max(prefix.atop_logs.glob("*.atop"), default=None)):
        return False
    command = [str(prefix.root / "bin/atop"), "-r", str(log), "-P", "CPU"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
        assert reader.stdout
        found = any(line.startswith(b"CPU ") for line in reader.stdout)
        reader.kill()
    return found


def _netdata_has_sample(prefix: Prefix) -> bool:
    # Not urllib, which takes longer to import than all the rest of a health check.
    try:
        address = ("127.0.0.1", services.port(prefix, "netdata") or 0)
        with socket.create_connection(address, timeout=10) as connection:
            connection.sendall(b"GET /api/v1/data?chart=system.cpu&after=-5 HTTP/1.0\r\n\r\n")
            answer = connection.makefile("rb").read()
        rows = json.loads(answer.partition(b"\r\n\r\n")[2])["data"]
    except (OSError, ValueError):
        return False
    return any(value is not None for row in rows for value in row[1:])
