"""Bringing the running services in line with their descriptions."""

import subprocess
import time

from . import monitors, processes, services
from .prefix import Prefix, Report

SUPERVISORD = "supervisord"  # Described like a service, on the nodes that need it.
FIRST_SAMPLE_SECONDS = 60


def supervise(prefix: Prefix, *, dry_run: bool = False) -> Report:
    """End outdated services, which their supervisor then starts afresh, and start supervisord."""
    described = services.described(prefix)
    known = {*described, *(path.stem for path in prefix.run.glob("*.start"))}
    # supervisord first, or it would start the others again just before its own end.
    names = sorted(known, key=lambda name: (name != SUPERVISORD, name))
    states = {name: services.state(prefix, name) for name in names}
    to_end = [
        name
        for name, state in states.items()
        if state == "outdated" or (state == "running" and _is_stuck(prefix, name))
    ]
    stopped = [name for name in described if states[name] == "stopped"]
    if not dry_run:
        for name in to_end:
            processes.end(services.last_start(prefix, name)["pid"])
        if SUPERVISORD in described and states[SUPERVISORD] != "running":
            _start_detached([str(prefix.agent), "run", SUPERVISORD])
    return {"changed": bool(to_end or stopped), "details": to_end + stopped}


def _is_stuck(prefix: Prefix, name: str) -> bool:
    """A monitor that has hung, or that writes to a log that someone deleted."""
    age = time.time() - services.last_start(prefix, name)["time"]
    has_sample = monitors.SAMPLERS.get(name, lambda _: True)
    return age > FIRST_SAMPLE_SECONDS and not has_sample(prefix)


def _start_detached(command: list[str]) -> None:
    nothing = subprocess.DEVNULL
    subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True)
