"""The Ray task that readies a node for a job."""

import contextlib
import os
import platform
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import ray

from mltasks.engine.worker.site import Site
from mltasks.engine.worker.stored import Download, fetch_stored
from mltasks.record import Attempt

_PACKAGES = ("ray", "tensorflow", "tensorflow-cpu", "keras", "gensim", "numpy")


@dataclass(frozen=True)
class Greeting:
    site: Site
    software: dict[str, str]
    receipts: list[Attempt]  # Results that may have ended while the head was out of reach.
    transfer: tuple[float, float]
    booted: int | None
    clock: float


def greet(job: str, bundle: str, node: str, inbox: Any, stored: Sequence[Download]) -> Greeting:
    # The node's name keeps apart nodes whose prefix is on one shared disk.
    site = Site(Path(os.environ["RAYRIG_PREFIX"], "sweeps", "work", job, node), inbox)
    software = _software()
    ray.get(inbox.__ray_ready__.remote())  # The head's own start is no part of the transfer.
    began = time.time()
    site.set_up(bundle)
    fetch_stored(stored, site.files)
    transfer = (began, time.time())
    return Greeting(site, software, list(site.receipts()), transfer, _booted(), time.time())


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
