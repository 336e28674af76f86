"""A look at what is really on this node, quick enough to take before every sweep."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import files, monitors, ray_view, services, settling
from .prefix import Prefix, Report, read_json, write_whole

BUNDLES = ("env", "monitors/software")
OPTIONAL_BUNDLES = ("prometheus", "grafana")  # Each is its service's.


def record(prefix: Prefix, *, digest: str, packages: Sequence[str], boot: str) -> None:
    """Note what the playbook was asked for, so that `look` knows what to look for."""
    roles = sorted(path.name for path in prefix.installed.glob("*.json"))
    wanted = {"digest": digest, "packages": packages, "boot": boot, "roles": roles}
    write_whole(prefix.converged, json.dumps(wanted))


def look(prefix: Prefix, *, ask_ray: bool = False, ask_sweeps: bool = False) -> Report:
    wanted = read_json(prefix.converged)
    states = {name: services.state(prefix, name) for name in services.described(prefix)}
    lines = Path("/proc/meminfo").read_text().splitlines()
    memory = {line.split(":")[0]: int(line.split()[1]) << 10 for line in lines}
    return {
        "digest": wanted and wanted["digest"],
        "faults": [
            *_service_faults(prefix, states),
            *_disk_faults(prefix),
            *_unmet(prefix, wanted),
        ],
        "services": states,
        "load": os.getloadavg()[0],
        "cpus": len(os.sched_getaffinity(0)),
        "memory_used": memory["MemTotal"] - memory["MemAvailable"],
        "memory_total": memory["MemTotal"],
        "sweeps": running_sweeps(prefix) if ask_sweeps else [],
        "in_ray": ray_view.live_names(prefix) if ask_ray else [],
    }


def _service_faults(prefix: Prefix, states: dict[str, services.State]) -> Iterator[str]:
    for name, state in states.items():
        if state != "running":
            yield f"{name} is {state}"
        elif name == "ray" and not settling.has_joined(prefix):
            yield "ray is starting"
        elif name in monitors.SAMPLERS and not monitors.SAMPLERS[name](prefix):
            yield f"{name} gives no sample"


def _disk_faults(prefix: Prefix) -> Iterator[str]:
    yield from (f"{name} has changed" for name in files.drifted(prefix))
    optional = (
        f"{name}/software" for name in services.described(prefix) if name in OPTIONAL_BUNDLES
    )
    for link in (*BUNDLES, *optional):
        if not _is_intact((prefix.root / link).resolve().parent):
            yield f"{link} is damaged"


def _is_intact(bundle: Path) -> bool:
    """The same test as the survey's, which has to do without Python."""
    try:
        entries = [line.split(b" ", 1) for line in (bundle / "manifest").read_bytes().splitlines()]
        folder = os.fsencode(f"{bundle}/")
        sizes = (os.lstat(folder + name).st_size == int(size) for size, name in entries)
        return bool(entries) and all(sizes)
    except (OSError, ValueError):
        return False


def _unmet(prefix: Prefix, wanted: Report | None) -> Iterator[str]:
    if not wanted:
        yield "no `up` has finished since the last change"
        return
    if any(read_json(prefix.installed / role) is None for role in wanted["roles"]):
        yield "the list of installed files is damaged"
    if not _starts_at_boot(prefix, wanted["boot"]):
        yield "the services will not start at boot"
    for package in wanted["packages"]:
        if "ii " not in _output("dpkg-query", "-Wf", "${db:Status-Abbrev}", package.split("=")[0]):
            yield f"{package} is not installed"


def _starts_at_boot(prefix: Prefix, means: str) -> bool:
    if means == "systemd":
        wants = Path("/etc/systemd/system/multi-user.target.wants")
        return all((wants / f"rayrig@{n}.service").exists() for n in services.described(prefix))
    return means != "cron" or prefix.agent.name in _output("crontab", "-l")


def running_sweeps(prefix: Prefix) -> list[Report]:
    """Each sweep's `control status` prints a line of JSON if it is running."""
    answers = (_output(str(path), "status") for path in prefix.root.glob("sweeps/*/control"))
    return [json.loads(answer) for answer in answers if answer.strip()]


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
