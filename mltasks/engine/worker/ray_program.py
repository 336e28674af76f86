"""Sets up a trial that runs `alone`: a Ray program, whose tasks and actors are on any node."""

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

from mltasks.engine.remote import remote_task
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.workdir import Workdir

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


def prepare_other_nodes(node_folder: NodeFolder) -> None:
    """Give the program's workers a new working folder on each node but the driver's."""
    calls = [
        task.remote(replace(node_folder, node=name))
        for name, task in on_each_node(remote_task(_prepare, num_cpus=0, max_retries=0))
        if name != node_folder.node
    ]
    try:
        ray.get(calls)
    except RayError as error:
        raise OSError(f"another node cannot make its working folder: {error}") from None


def _prepare(node_folder: NodeFolder) -> None:
    if node_folder.has_files():  # A node that the sweep does not use has none.
        Workdir(node_folder.root / "workers", node_folder)


def on_each_node(remote: Any) -> Iterator[tuple[str, Any]]:
    for node in ray.nodes():  # type: ignore[no-untyped-call]
        if node["Alive"]:
            strategy = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            yield node["NodeName"], remote.options(scheduling_strategy=strategy)
