"""Starting a service so that its state can be told later, under systemd and supervisord alike.

Both start the script `etc/services/NAME.sh` with `rayrig-node run NAME`, which notes what the
process was started from. The role `services` describes such a script in its defaults/main.yml.
"""

import hashlib
import json
import os
import re
import resource
import socket
import sys
import time
from pathlib import Path
from typing import Literal, NoReturn

from . import processes
from .prefix import AgentError, Prefix, Report, read_json, signature, write_whole

State = Literal["running", "outdated", "waiting", "stopped"]

RESTART_SECONDS = 3
NEEDS_SECONDS = 0.5
LOG_BYTES = 1 << 20
OPEN_FILES = 1 << 16


def installed(prefix: Prefix) -> list[str]:
    return sorted(path.stem for path in prefix.services.glob("*.sh"))


def port(prefix: Prefix, name: str) -> int | None:
    return next(map(int, _header(prefix, name, "Port")), None)


def last_start(prefix: Prefix, name: str) -> Report:
    return read_json(prefix.run / f"{name}.start") or {}


def state(prefix: Prefix, name: str) -> State:
    start = last_start(prefix, name)
    if not start or processes.identity(start["pid"]) != start["identity"]:
        return "waiting" if _lacks_software(prefix, name) else "stopped"
    return "running" if start["fingerprint"] == _fingerprint(prefix, name) else "outdated"


def restart(prefix: Prefix, name: str) -> None:
    """End the service, which its supervisor then starts afresh."""
    if state(prefix, name) in ("running", "outdated"):
        processes.end(last_start(prefix, name)["pid"])


def run(prefix: Prefix, name: str) -> NoReturn:
    """Become the service, once whatever its last run left behind has ended."""
    # The supervisors never give up on a service, so one that fails at once must not spin.
    if 0 <= time.time() - last_start(prefix, name).get("time", 0) < RESTART_SECONDS:
        time.sleep(RESTART_SECONDS)
    processes.end_service(prefix, name)
    while _lacks_software(prefix, name):
        time.sleep(NEEDS_SECONDS)
    script = _script(prefix, name)
    if not script.exists():
        sys.exit(os.EX_CONFIG)
    _log_to_file(prefix, name)
    _allow_many_files()
    # Whoever holds the port would pass for the service, and might be handed the token.
    wanted_port = port(prefix, name)
    blocked = wanted_port is not None and not _is_free(wanted_port)
    start = {
        "pid": os.getpid(),
        "identity": "blocked" if blocked else processes.identity(os.getpid()),
        "fingerprint": _fingerprint(prefix, name),
        "time": time.time(),
    }
    write_whole(prefix.run / f"{name}.start", json.dumps(start))
    if blocked:
        raise AgentError(f"Port {wanted_port} is in use. Set rayrig_{name}_port to another.")
    os.chdir(prefix.root)
    os.execve("/bin/sh", ["sh", str(script)], os.environ | {processes.SERVICE_VARIABLE: name})


def _script(prefix: Prefix, name: str) -> Path:
    return prefix.services / f"{name}.sh"


def _header(prefix: Prefix, name: str, key: str) -> list[str]:
    """The words of the script's comment `# KEY: ...`."""
    script = _script(prefix, name)
    text = script.read_text(errors="replace") if script.exists() else ""
    return " ".join(re.findall(rf"^# {key}: (.*)", text, re.MULTILINE)).split()


def _lacks_software(prefix: Prefix, name: str) -> bool:
    return not all((prefix.root / path).exists() for path in _header(prefix, name, "Needs"))


def _fingerprint(prefix: Prefix, name: str) -> str:
    paths = [_script(prefix, name), *(prefix.root / p for p in _header(prefix, name, "Reads"))]
    return hashlib.sha256(json.dumps(list(map(signature, paths))).encode()).hexdigest()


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
