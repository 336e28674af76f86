"""What is really on this node, found quickly enough to ask before every sweep."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import ray_client, readiness, services
from .prefix import Prefix, Report, read_json, signature, write_whole

MONITORS = "monitors/software"  # A node that could not get them is healthy without.
OPTIONAL_SOFTWARE = ("prometheus", "grafana")  # Each is its service's.
CONFIGURED = ("bin", "etc", "lib")  # The folders that the roles fill.
SUPERVISORD = "supervisord"  # Installed like a service, on the nodes that need it.
FIRST_SAMPLE_SECONDS = 60


def record(
    prefix: Prefix,
    *,
    digest: str,
    folders: Sequence[str],
    packages: Sequence[str],
    boot: str,
    base_only: bool,
) -> None:
    """Note how the playbook left the node, so that `look` can tell when it has drifted."""
    paths = [prefix.root / name for name in folders]
    paths += [path for name in CONFIGURED for path in (prefix.root / name).rglob("*")]
    files = {str(path.relative_to(prefix.root)): signature(path) for path in sorted(paths)}
    expected: Report = {"digest": digest, "files": files, "packages": packages, "boot": boot}
    expected |= {"base_only": base_only, "lacks_monitors": not (prefix.root / MONITORS).exists()}
    write_whole(prefix.converged, json.dumps(expected))


def look(prefix: Prefix, *, ask_ray: bool = False, ask_sweeps: bool = False) -> Report:
    expected = read_json(prefix.converged)
    has_libraries = (prefix.root / "libraries").is_symlink()
    base_only = bool(expected.get("base_only")) if expected else not has_libraries
    lacks_monitors = bool(expected and expected.get("lacks_monitors"))
    states = {name: services.state(prefix, name) for name in services.installed(prefix)}
    lines = Path("/proc/meminfo").read_text().splitlines()
    memory = {line.split(":")[0]: int(line.split()[1]) << 10 for line in lines}
    return {
        "digest": expected and expected["digest"],
        "base_only": base_only,
        "lacks_monitors": lacks_monitors,
        "faults": [
            *_service_faults(prefix, states),
            *_software_faults(prefix, base_only, lacks_monitors),
            *_drift(prefix, expected),
        ],
        "services": states,
        "load": os.getloadavg()[0],
        "cpus": len(os.sched_getaffinity(0)),
        "memory_used": memory["MemTotal"] - memory["MemAvailable"],
        "memory_total": memory["MemTotal"],
        "sweeps": sweeps(prefix) if ask_sweeps else [],
        "in_ray": ray_client.live_names(prefix) if ask_ray else [],
    }


def check_services(prefix: Prefix) -> Report:
    """The services that run but should start afresh, and whether supervisord runs."""
    installed = services.installed(prefix)
    known = {*installed, *(path.stem for path in prefix.run.glob("*.start"))}
    # supervisord first, or it would start the others again just before its own end.
    names = sorted(known, key=lambda name: (name != SUPERVISORD, name))
    states = {name: services.state(prefix, name) for name in names}
    supervisord_runs = states.get(SUPERVISORD) == "running"
    orphaned = SUPERVISORD in installed and not supervisord_runs
    stale = [
        name
        for name, state in states.items()
        if state == "outdated" or (state == "running" and (orphaned or _hangs(prefix, name)))
    ]
    return {"stale": stale, "supervisord_runs": supervisord_runs}


def _hangs(prefix: Prefix, name: str) -> bool:
    """A monitor that gives no sample, as when someone has deleted the log that it writes to."""
    age = time.time() - services.last_start(prefix, name)["time"]
    return name != "ray" and age > FIRST_SAMPLE_SECONDS and not readiness.is_ready(prefix, name)


def _service_faults(prefix: Prefix, states: dict[str, services.State]) -> Iterator[str]:
    for name, state in states.items():
        if state == "waiting":
            continue  # If its software should be there, that is the fault.
        if state != "running":
            yield f"{name} is {state}"
        elif not readiness.is_ready(prefix, name):
            yield "ray is starting" if name == "ray" else f"{name} gives no sample"


def _software_faults(prefix: Prefix, base_only: bool, lacks_monitors: bool) -> Iterator[str]:
    optional = (name for name in services.installed(prefix) if name in OPTIONAL_SOFTWARE)
    links = ["env", *([] if lacks_monitors else [MONITORS]), *(f"{n}/software" for n in optional)]
    for link in links if base_only else [*links, "libraries"]:
        if not _is_intact((prefix.root / link).resolve().parent):
            yield f"the build in {link} is damaged"


def _is_intact(build: Path) -> bool:
    """The same test as in the role `software`, whose manifest.sh has to do without Python."""
    try:
        entries = [line.split(b" ", 1) for line in (build / "manifest").read_bytes().splitlines()]
        folder = os.fsencode(f"{build}/")
        sizes = (os.lstat(folder + name).st_size == int(size) for size, name in entries)
        return bool(entries) and all(sizes)
    except (OSError, ValueError):
        return False


def _drift(prefix: Prefix, expected: Report | None) -> Iterator[str]:
    if not expected:
        yield "no `up` has finished since the last change"
        return
    for name, recorded in expected["files"].items():
        if signature(prefix.root / name) != recorded:
            yield f"{name} has changed"
    if not _starts_at_boot(prefix, expected["boot"]):
        yield "the services will not start at boot"
    for package in expected["packages"]:
        if not _is_installed(package.split("=")[0]):
            yield f"{package} is not installed"


def _is_installed(package: str) -> bool:
    """The same test as in the role `facts`."""
    if shutil.which("apt-get") and Path("/etc/debian_version").exists():
        return "ii " in _output("dpkg-query", "-Wf", "${db:Status-Abbrev}", package)
    query = ["rpm", "--query", "--whatprovides", package]
    return subprocess.run(query, capture_output=True).returncode == 0


def _starts_at_boot(prefix: Prefix, means: str) -> bool:
    if means == "systemd":
        wants = Path("/etc/systemd/system/multi-user.target.wants")
        return all((wants / f"rayrig@{n}.service").exists() for n in services.installed(prefix))
    return means != "cron" or prefix.agent.name in _output("crontab", "-l")


def sweeps(prefix: Prefix) -> list[Report]:
    """Each sweep's `control status` prints a line of JSON if it is running."""
    answers = (_output(str(path), "status") for path in prefix.root.glob("sweeps/*/control"))
    return [json.loads(answer) for answer in answers if answer.strip()]


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
