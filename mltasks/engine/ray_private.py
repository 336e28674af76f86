"""What the engine uses of Ray's private interface. Check it before raising Ray's version cap."""

import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import psutil


def embedded_options(node_name: str, temp_dir: Path) -> dict[str, Any]:
    """For `ray.init`."""
    return {"_node_name": node_name, "_temp_dir": str(temp_dir)}


def draining_nodes() -> Collection[str]:
    from ray._private.state import state

    return state.get_draining_nodes()


def has_driver(processes: Iterable[psutil.Process]) -> bool:
    """Whether one of them has joined this worker's Ray. A driver keeps its log there open."""
    from ray._private import worker

    if worker._global_node is None:
        return False
    logs = os.path.realpath(worker._global_node.get_logs_dir_path())
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if any(f.path.startswith(f"{logs}/python-core-driver-") for f in process.open_files()):
                return True
    return False
