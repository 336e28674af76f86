"""The Ray task that readies a node for a job."""

import contextlib
import json
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import ray

from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.record import Attempt

_PACKAGES = ("ray", "tensorflow", "tensorflow-cpu", "keras", "gensim", "numpy")
# Where a name is installed twice, the first on the path is the one that gets imported.
_LIST_PACKAGES = """
import importlib.metadata, json
found = [each.metadata for each in importlib.metadata.distributions()][::-1]
print(json.dumps({each["Name"]: each["Version"] for each in found if each and each["Name"]}))
"""


@dataclass(frozen=True)
class NodeInfo:
    software: dict[str, str]
    packages: dict[str, str]
    receipts: list[Attempt]  # Results that may have ended while the head was out of reach.
    transfer: tuple[float, float]
    booted: int | None
    clock: float


def set_up_node(node_folder: NodeFolder, python: str | None) -> NodeInfo:
    """`python` is the trials' interpreter, if it is not this one."""
    command = [python or sys.executable, "-P", "-c", _LIST_PACKAGES]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as lister:
        software = _software()
        ray.get(
            node_folder.inbox.__ray_ready__.remote()
        )  # The head's start is no part of the transfer.
        began = time.time()
        node_folder.set_up()
        transfer = (began, time.time())
        printed = lister.communicate()[0].splitlines()
    packages = dict(sorted(json.loads(printed[-1]).items())) if printed else {}
    return NodeInfo(
        software, packages, list(node_folder.receipts()), transfer, _booted(), time.time()
    )


def _booted() -> int | None:
    """A container may have a boot id of its own, but both of these clocks are its host's."""
    if not hasattr(time, "CLOCK_BOOTTIME"):
        return None
    # A pause between two readings can only make their difference smaller.
    return max(time.time_ns() - time.clock_gettime_ns(time.CLOCK_BOOTTIME) for _ in range(20))


def _software() -> dict[str, str]:
    software = {
        "processor": _processor(),
        "system": platform.platform(),
        "python": platform.python_version(),
    }
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            software[package] = metadata.version(package)
    return software


def _processor() -> str:
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
