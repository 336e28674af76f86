"""The Ray task that readies a node for a job."""

import contextlib
import os
import platform
import time
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from mltasks.engine.worker.site import Site
from mltasks.record import Attempt

_PACKAGES = ("ray", "tensorflow", "tensorflow-cpu", "keras", "gensim", "numpy")


@dataclass(frozen=True)
class Greeting:
    site: Site
    software: dict[str, str]
    receipts: list[Attempt]  # Results that may have ended while the head was out of reach.
    clock: float


def greet(job: str, bundle: str, node: str, inbox: object) -> Greeting:
    # The node's name keeps apart nodes whose prefix is on one shared disk.
    site = Site(Path(os.environ["RAYRIG_PREFIX"], "sweeps", "work", job, node), inbox)
    site.set_up(bundle)
    return Greeting(site, _software(), list(site.receipts()), time.time())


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
