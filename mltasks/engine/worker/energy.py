"""Read the energy counters of a node's processors (RAPL) and of its NVIDIA GPUs.

A counter that cannot be read, or that may have missed something, gives no reading at all.
"""

import fcntl
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from mltasks.engine.policy.capacity import Assignment
from mltasks.engine.ray_private import nvml
from mltasks.record import EnergyReading

_MOST_WATTS = 1000  # Of one zone. Tells how soon its counter can wrap, and a reset from a wrap.
_READ_SECONDS = 5
_MICRO = 1e-6


@dataclass(frozen=True)
class Count:
    """Joules since some moment. Two counts compare only if they are of the same series."""

    joules: float
    series: float = 0


class _Total(msgspec.Struct):
    """The zones' counters at one time, and the sum of all their rises until then."""

    time: float
    counters: list[int]
    count: Count


def rapl_zones() -> list[Path]:
    """Each processor package, and its memory. Other zones are parts of these, or contain them."""
    root = Path(os.environ.get("RAYRIG_POWERCAP", "/sys/class/powercap"))
    names = sorted(root.glob("intel-rapl:*/name"))  # AMD's processors have this name too.
    return [name.parent for name in names if name.read_text().startswith(("package", "dram"))]


def has_locked_counters() -> bool:
    """Since Linux 5.10 only root may read them, unless an administrator allows it."""
    try:
        _numbers(rapl_zones(), "energy_uj")
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)
    return False


def _numbers(zones: Sequence[Path], name: str) -> list[int]:
    return [int((zone / name).read_text()) for zone in zones]


class Processors:
    """RAPL's counters wrap within minutes, so a node's slots keep their total in one file."""

    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            self._zones = rapl_zones()
            self._ranges = _numbers(self._zones, "max_energy_range_uj")
        except (OSError, ValueError):
            self._zones = []

    def count(self) -> Count | None:
        if not self._zones:
            return None
        try:
            with self._file.open("a+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                file.seek(0)
                total = self._continue(file.read())
                file.truncate(0)
                file.write(msgspec.json.encode(total))
        except (OSError, ValueError):
            return None
        return total.count

    def _continue(self, stored: bytes) -> _Total:
        counters, now = _numbers(self._zones, "energy_uj"), time.time()
        try:
            last = msgspec.json.decode(stored, type=_Total)
        except msgspec.DecodeError:
            return _Total(now, counters, Count(0, series=now))
        pairs = zip(counters, last.counters, self._ranges, strict=True)
        rises = [(new - old) % whole * _MICRO for new, old, whole in pairs]
        most = _MOST_WATTS * (abs(now - last.time) + 1)
        if max(rises) <= most < min(self._ranges) * _MICRO:
            return _Total(now, counters, Count(last.count.joules + sum(rises), last.count.series))
        # A counter was reset, as by a suspend, or was left unread for long enough to wrap unseen.
        return _Total(now, counters, Count(last.count.joules, series=now))


class Gpu:
    """One of `CUDA_VISIBLE_DEVICES`. Cards before Volta, and MIG instances, have no counter."""

    def __init__(self, name: str) -> None:
        self.name, self._nvml = name, nvml()
        try:
            self._nvml.nvmlInit()
            self._handle = self._find()
        except self._nvml.NVMLError:
            self._handle = None

    def count(self) -> Count | None:
        if self._handle is None:
            return None
        try:
            return Count(self._nvml.nvmlDeviceGetTotalEnergyConsumption(self._handle) / 1000)
        except self._nvml.NVMLError:
            return None

    def _find(self) -> Any:
        library = self._nvml
        if not self.name.isdigit():
            return library.nvmlDeviceGetHandleByUUID(self.name)
        cards = map(library.nvmlDeviceGetHandleByIndex, range(library.nvmlDeviceGetCount()))
        # CUDA numbers the fastest cards first and NVML does not, so only alike ones match up.
        if len(set(map(library.nvmlDeviceGetName, cards))) > 1:
            return None
        return library.nvmlDeviceGetHandleByIndex(int(self.name))


class EnergyMeter:
    """Measures a slot's attempts, one after another."""

    def __init__(self, file: Path, gpus: Sequence[str]) -> None:
        self._processors, self._gpus = Processors(file), list(map(Gpu, gpus))
        self._before: dict[str, Count | None] = {}
        self._due = math.inf

    def start(self) -> None:
        self._before, self._due = self._counts(), time.monotonic() + _READ_SECONDS

    def keep_up(self) -> None:
        """Call this every few seconds, so that no wrap goes unseen."""
        if time.monotonic() >= self._due:
            self._processors.count()
            self._due = time.monotonic() + _READ_SECONDS

    def readings(self, assignment: Assignment) -> list[EnergyReading]:
        """From the start until now."""
        if assignment.trial.needs.alone:  # It also ran on other nodes, which were not read.
            return []
        after, held = self._counts(), assignment.resources
        has_all_cores = held.cpus >= (os.cpu_count() or math.inf)
        return [
            *self._of("cpu", [""], after, is_exclusive=has_all_cores),
            *self._of("gpu", [gpu.name for gpu in self._gpus], after, is_exclusive=held.gpus >= 1),
        ]

    def _counts(self) -> dict[str, Count | None]:
        return {"": self._processors.count()} | {gpu.name: gpu.count() for gpu in self._gpus}

    def _of(
        self,
        kind: Literal["cpu", "gpu"],
        devices: Sequence[str],
        after: dict[str, Count | None],
        *,
        is_exclusive: bool,
    ) -> list[EnergyReading]:
        """Of all these devices, or of none. In some virtual machines, a counter stands still."""
        readings = []
        for device in devices:
            first, last = self._before[device], after[device]
            if not (first and last and first.series == last.series and first.joules < last.joules):
                return []
            joules = round(first.joules, 3), round(last.joules, 3)
            readings.append(EnergyReading(kind, device, *joules, is_exclusive))
        return readings
