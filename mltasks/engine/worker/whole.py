"""A trial that has the whole cluster: a Ray program, whose tasks and actors are on any node."""

import contextlib
import json
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mltasks.engine.worker.gauge import Gauge
from mltasks.engine.worker.site import Site
from mltasks.engine.worker.workdir import Workdir
from mltasks.record import Attempt, Usage

_ANSWER_SECONDS = 60

# Ray starts the program's workers with this, so each finds the shipped files as its driver does.
# Arguments: the driver's prefix, the job, the driver's Python and working folder, then Ray's own.
_START_WORKER = """
for folder in "$4" "${RAYRIG_PREFIX:-$1}/sweeps/work/$2"/*/workers/project; do
    cd "$folder" 2>/dev/null && break
done
[ -x "$3" ] && python=$3 || python=python
shift 4
export HOME="${RAYRIG_HOME:-$HOME}" PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"
exec "$python" "$@"
"""

_Gauge: Any = ray.remote(num_cpus=0)(Gauge)


def driver_variables(job: str, workdir: Path) -> dict[str, str]:
    """Those under which a plain `ray.init()` joins this cluster."""
    arguments = [os.environ["RAYRIG_PREFIX"], job, sys.executable, str(workdir)]
    start = ["sh", "-c", _START_WORKER, "sh", *arguments]
    return {
        "RAY_ADDRESS": ray.get_runtime_context().gcs_address,
        # The way in which Ray Jobs gives a program its environment.
        "RAY_JOB_CONFIG_JSON_ENV_VAR": json.dumps(
            {"runtime_env": {"py_executable": shlex.join(start)}}
        ),
        "RAY_OVERRIDE_JOB_RUNTIME_ENV": "1",
    }


def prepare_other_nodes(site: Site) -> None:
    """Give the program's workers a new working folder on each node but the driver's."""
    calls = [
        task.remote(replace(site, node=name))
        for name, task in _on_each_node(_prepare)
        if name != site.node
    ]
    try:
        ray.get(calls)
    except RayError as error:
        raise OSError(f"another node cannot make its working folder: {error}") from None


@ray.remote(num_cpus=0, max_retries=0)
def _prepare(site: Site) -> None:
    if site.has_files():  # A node that the sweep does not use has none.
        Workdir(site.root / "workers", site)


def _on_each_node(remote: Any) -> Iterator[tuple[str, Any]]:
    for node in ray.nodes():  # type: ignore[no-untyped-call]
        if node["Alive"]:
            strategy = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            yield node["NodeName"], remote.options(scheduling_strategy=strategy)


class Gauges:
    """Measures the program's workers on every node. They end when this is dropped."""

    def __init__(self, job: str) -> None:
        self._gauges = [gauge.remote(f"/sweeps/work/{job}/") for _, gauge in _on_each_node(_Gauge)]
        list(self._readings())  # Their own start must be over before the program's.

    def complete(self, attempt: Attempt) -> Attempt:
        """With the workers' usage added to the driver's, and the rate of its `items`."""
        metrics, items = attempt.metrics, attempt.metrics.get("items")
        if isinstance(items, int | float) and attempt.finished:
            metrics = {"throughput": items / (attempt.finished - attempt.started), **metrics}
        usage = attempt.usage and _total(attempt.usage, list(self._readings()))
        return replace(attempt, metrics=metrics, usage=usage)

    def _readings(self) -> Iterator[Usage]:
        for call in [gauge.read.remote() for gauge in self._gauges]:
            with contextlib.suppress(RayError):  # The program may well outlive a node.
                yield ray.get(call, timeout=_ANSWER_SECONDS)


def _total(driver: Usage, nodes: list[Usage]) -> Usage:
    parts = [driver, *nodes]
    return replace(
        driver,
        cpu_seconds=round(sum(part.cpu_seconds for part in parts), 4),
        peak_memory_mb=round(sum(part.peak_memory_mb for part in parts), 1),
        read_bytes=sum(part.read_bytes for part in parts),
        written_bytes=sum(part.written_bytes for part in parts),
    )
