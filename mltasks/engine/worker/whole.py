"""A trial that has the whole cluster: a Ray program, whose tasks and actors are on any node."""

import contextlib
import json
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mltasks.engine.worker.gauge import Gauge
from mltasks.record import Attempt, Usage

_ANSWER_SECONDS = 60

# Ray starts the program's workers with this, so each finds the shipped files as its driver does.
# Arguments: the driver's prefix, the job, the driver's Python, then Ray's own.
_START_WORKER = """
for files in "${RAYRIG_PREFIX:-$1}/sweeps/work/$2"/*/files; do cd "$files" && break; done
[ -x "$3" ] && python=$3 || python=python
shift 3
export HOME="${RAYRIG_HOME:-$HOME}" PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"
exec "$python" "$@"
"""

_Gauge: Any = ray.remote(num_cpus=0)(Gauge)


def driver_variables(job: str) -> dict[str, str]:
    """Those under which a plain `ray.init()` joins this cluster."""
    start = ["sh", "-c", _START_WORKER, "sh", os.environ["RAYRIG_PREFIX"], job, sys.executable]
    return {
        "RAY_ADDRESS": ray.get_runtime_context().gcs_address,
        # The way in which Ray Jobs gives a program its environment.
        "RAY_JOB_CONFIG_JSON_ENV_VAR": json.dumps(
            {"runtime_env": {"py_executable": shlex.join(start)}}
        ),
        "RAY_OVERRIDE_JOB_RUNTIME_ENV": "1",
    }


class Gauges:
    """Measures the program's workers on every node. They end when this is dropped."""

    def __init__(self, job: str) -> None:
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        self._gauges = [
            _Gauge.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            ).remote(f"/sweeps/work/{job}/")
            for node in nodes
            if node["Alive"]
        ]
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
