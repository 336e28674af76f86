"""Bringing the running services in line with their descriptions."""

import subprocess

from . import processes, services
from .prefix import Prefix, Report

SUPERVISORD = "supervisord"  # Described like a service, on the nodes that need it.


def supervise(prefix: Prefix, *, dry_run: bool = False) -> Report:
    """End outdated services, which their supervisor then starts afresh, and start supervisord."""
    started = {path.stem for path in prefix.run.glob("*.start")}
    described = services.described(prefix)
    states = {name: services.state(prefix, name) for name in sorted({*described, *started})}
    outdated = [name for name in states if states[name] == "outdated"]
    stopped = [name for name in described if states[name] == "stopped"]
    if not dry_run:
        for name in outdated:
            processes.end(services.last_start(prefix, name)["pid"])
        if SUPERVISORD in described and states[SUPERVISORD] != "running":
            _start_detached([str(prefix.agent), "run", SUPERVISORD])
    return {"changed": bool(outdated or stopped), "details": outdated + stopped}


def _start_detached(command: list[str]) -> None:
    nothing = subprocess.DEVNULL
    subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True)
