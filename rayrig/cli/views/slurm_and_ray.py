"""`check` and `status` for Slurm and for a running Ray, whose nodes rayrig does not set up."""

import re
import time
from dataclasses import asdict

from rich.live import Live

from provision.backends import SlurmOrRay
from provision.ray_jobs.api import JobsApi
from provision.ray_jobs.preflight import examine
from provision.slurm.cluster import SlurmCluster
from provision.slurm.login_node import LoginNode
from rayrig.backends import backend_for
from rayrig.cli import output
from rayrig.cli.views.cluster import unfetched_view
from rayrig.cli.views.queue import queue_view
from rayrig.sweeps.unfetched import unfetched_at

_WATCH_SECONDS = 10

View = tuple[dict[str, object], str]  # For --json, and for people.


def check(destination: SlurmOrRay, *, as_json: bool) -> None:
    """Raises InputError where a sweep would."""
    if isinstance(destination, SlurmCluster):
        LoginNode(destination).check()
        view: View = {"passed": True}, "Slurm would take the job."
    else:
        found = examine(JobsApi(destination))
        versions = {"ray": found.version("ray"), "python": found.python}
        view = (
            {"passed": True, **versions},
            "Ray {ray} on Python {python} will do.".format(**versions),
        )
    _show(view, as_json=as_json)


def status(destination: SlurmOrRay, *, as_json: bool, watch: bool) -> None:
    if as_json or not watch:
        (document, text), waiting = _status(destination), unfetched_at(destination)
        sweeps = backend_for(destination).queue() if document["jobs"] else []
        more = {"sweeps": list(map(asdict, sweeps)), "unfetched": list(map(asdict, waiting))}
        _show((document | more, text), as_json=as_json)
        if not as_json:
            for view in [queue_view(sweeps)] * bool(sweeps) + list(map(unfetched_view, waiting)):
                output.stdout.print(view, crop=False)
        return
    with Live(console=output.stdout, auto_refresh=False) as live:
        while True:
            live.update(_status(destination)[1], refresh=True)
            time.sleep(_WATCH_SECONDS)


def _status(destination: SlurmOrRay) -> View:
    if isinstance(destination, SlurmCluster):
        jobs = [job for job in LoginNode(destination).queue() if not job.is_over]
        text = "\n".join(map(str, jobs)) or "No job of rayrig's is in the queue."
        return {"nodes": [], "jobs": list(map(asdict, jobs))}, text
    api = JobsApi(destination)
    nodes = api.nodes()
    names = [name for name in api.running() if re.fullmatch(r"rayrig-[0-9a-f]+", name)]
    lines = [f"{name} is {'alive' if alive else 'dead'}." for name, alive in nodes.items()]
    lines += [f"Ray job {name} is a sweep." for name in names] or ["No sweep is running."]
    listed = [{"name": name, "alive": alive} for name, alive in nodes.items()]
    return {"nodes": listed, "jobs": [{"name": name} for name in names]}, "\n".join(lines)


def _show(view: View, *, as_json: bool) -> None:
    if as_json:
        output.print_json(view[0])
    else:
        output.stdout.print(view[1], soft_wrap=True)
