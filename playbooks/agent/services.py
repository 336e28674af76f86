"""Services, whichever of systemd and supervisord keeps them running.

A role describes a service in `etc/services/NAME.json`: its `command`, its `environment`, and the
files that it `reads`. Both supervisors start it with `rayrig-node run NAME`. That notes what the
process was started from, so a later `up` can tell that it is outdated even if the `up` that changed
its files was interrupted.
"""

import hashlib
import json
import os
import resource
import socket
import sys
import time
from typing import Literal, NoReturn

from . import processes
from .files import signature
from .prefix import AgentError, Prefix, Report, read_json, write_whole

State = Literal["running", "outdated", "stopped"]

RESTART_SECONDS = 3
LOG_BYTES = 1 << 20
OPEN_FILES = 1 << 16


def described(prefix: Prefix) -> list[str]:
    return sorted(path.stem for path in prefix.services.glob("*.json"))


def last_start(prefix: Prefix, name: str) -> Report:
    return read_json(prefix.run / f"{name}.start") or {}


def state(prefix: Prefix, name: str) -> State:
    start = last_start(prefix, name)
    if not start or processes.identity(start["pid"]) != start["identity"]:
        return "stopped"
    return "running" if start["fingerprint"] == _fingerprint(prefix, name) else "outdated"


def run(prefix: Prefix, name: str) -> NoReturn:
    """Become the service, once whatever its last run left behind has ended."""
    # The supervisors never give up on a service, so one that fails at once must not spin.
    if 0 <= time.time() - last_start(prefix, name).get("time", 0) < RESTART_SECONDS:
        time.sleep(RESTART_SECONDS)
    processes.end_service(prefix, name)
    service = _description(prefix, name)
    if not service:
        sys.exit(os.EX_CONFIG)
    _log_to_file(prefix, name)
    _allow_many_files()
    # Whoever holds the port would pass for the service, and might be handed the token.
    blocked = "port" in service and not _is_free(int(service["port"]))
    start = {
        "pid": os.getpid(),
        "identity": "blocked" if blocked else processes.identity(os.getpid()),
        "fingerprint": _fingerprint(prefix, name),
        "time": time.time(),
    }
    write_whole(prefix.run / f"{name}.start", json.dumps(start))
    if blocked:
        raise AgentError(f"Port {service['port']} is in use. Set rayrig_{name}_port to another.")
    environment = os.environ | service.get("environment", {}) | {processes.SERVICE_VARIABLE: name}
    os.chdir(prefix.root)
    os.execve(service["command"][0], [str(word) for word in service["command"]], environment)


def _description(prefix: Prefix, name: str) -> Report:
    return read_json(prefix.services / f"{name}.json") or {}


def _fingerprint(prefix: Prefix, name: str) -> str:
    service = _description(prefix, name)
    inputs = [signature(prefix.root / path) for path in service.get("reads", [])]
    return hashlib.sha256(json.dumps([service, inputs]).encode()).hexdigest()


def _log_to_file(prefix: Prefix, name: str) -> None:
    path = prefix.logs / f"{name}.log"
    path.parent.mkdir(exist_ok=True)
    if path.exists() and path.stat().st_size > LOG_BYTES:
        path.replace(path.with_suffix(".old"))
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(log, sys.stdout.fileno())
    os.dup2(log, sys.stderr.fileno())


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def _allow_many_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
