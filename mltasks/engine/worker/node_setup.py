"""Readies a node for a job, in a Ray task or, on the head, in a thread of the scheduler."""

import contextlib
import json
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from mltasks.engine.shipment import Shipment
from mltasks.engine.worker.energy import has_locked_counters
from mltasks.engine.worker.environment import Build
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.record import Attempt

_PACKAGES = ("ray", "tensorflow", "tensorflow-cpu", "keras", "gensim", "numpy", "torch", "jax")
# Where a name is installed twice, the first on the path is the one that gets imported.
_LIST_PACKAGES = """
import sys
sys.path[:] = filter(None, sys.path)
import importlib.metadata, json, platform
found = [each.metadata for each in importlib.metadata.distributions()][::-1]
packages = {each["Name"]: each["Version"] for each in found if each and each["Name"]}
print(json.dumps([platform.python_version(), packages]))
"""


@dataclass(frozen=True)
class NodeInfo:
    software: dict[str, str]
    packages: dict[str, str]
    own_python: str | None  # Where this node has the trials' own environment.
    receipts: list[Attempt]  # Results that may have ended while the head was out of reach.
    transfer: tuple[float, float]
    booted: int | None
    locked_counters: bool
    clock: float


def set_up_node(
    node_folder: NodeFolder, shipment: Shipment, python: str | None, build: Build | None
) -> NodeInfo:
    """Trials run in the `build`, or else with `python`, or else with this one."""
    own_python = build.python_on_this_node() if build else None
    command = [own_python or python or sys.executable, "-c", _LIST_PACKAGES]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as lister:
        # The head's start is no part of the transfer.
        node_folder.ask_inbox("ready")
        began = time.time()
        node_folder.set_up(shipment)
        transfer = (began, time.time())
        printed, complaint = lister.communicate()
    if lister.returncode:
        raise OSError(f"the trials' Python fails: {complaint.decode(errors='replace').strip()}")
    version, packages = json.loads(printed.splitlines()[-1])
    software = {"processor": _processor(), "system": platform.platform(), "python": version}
    return NodeInfo(
        software=software | {name: packages[name] for name in _PACKAGES if name in packages},
        packages=dict(sorted(packages.items())),
        own_python=own_python,
        receipts=list(node_folder.receipts()),
        transfer=transfer,
        booted=_booted(),
        locked_counters=has_locked_counters(),
        clock=time.time(),
    )


def _booted() -> int | None:
    """A container may have a boot id of its own, but both of these clocks are its host's."""
    if not hasattr(time, "CLOCK_BOOTTIME"):
        return None
    # A pause between two readings can only make their difference smaller.
    return max(time.time_ns() - time.clock_gettime_ns(time.CLOCK_BOOTTIME) for _ in range(20))


def _processor() -> str:
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
