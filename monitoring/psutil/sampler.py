"""Appends this machine's resource use to a folder of logs, as a line of JSON for each sample.

Runs by itself on a node, with nothing but psutil: `python sampler.py FOLDER SECONDS`. Each hour has
a log, which is named by the Unix time at which that hour begins.
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

LOG_SECONDS = 3600
KEPT_LOGS = 72
MB = 2**20
_PAST_THE_SECOND = 0.01  # So that no sample is dated to the second before.


class Counters(NamedTuple):
    """Totals since the machine's start."""

    clock: float
    cpu: dict[str, float]  # Seconds in each state.
    moved: dict[str, int]  # Bytes, under the name of their rate's column.
    interfaces: dict[str, tuple[int, int]]  # Bytes received and sent.


def read_counters() -> Counters:
    cpu = psutil.cpu_times()._asdict()
    interfaces = psutil.net_io_counters(pernic=True)
    return Counters(
        time.monotonic(),
        # Guests' time is also part of the users'.
        {state: seconds for state, seconds in cpu.items() if not state.startswith("guest")},
        _moved(),
        {name: (each.bytes_recv, each.bytes_sent) for name, each in interfaces.items()},
    )


def _moved() -> dict[str, int]:
    if not psutil.LINUX:
        disks = psutil.disk_io_counters()
        if disks is None:
            return {}
        return {"disk_read_mb_s": disks.read_bytes, "disk_write_mb_s": disks.write_bytes}
    # psutil adds up all block devices, and so counts twice what passes through LVM or RAID.
    counts = dict(line.split() for line in Path("/proc/vmstat").read_text().splitlines())
    page = os.sysconf("SC_PAGE_SIZE")
    columns = {
        "disk_read_mb_s": ("pgpgin", 1024),
        "disk_write_mb_s": ("pgpgout", 1024),
        "swap_in_mb_s": ("pswpin", page),
        "swap_out_mb_s": ("pswpout", page),
    }
    return {name: int(counts[key]) * unit for name, (key, unit) in columns.items() if key in counts}


def rates(before: Counters, after: Counters) -> dict[str, float]:
    seconds = after.clock - before.clock
    sample = {"seconds": seconds}
    cpu = {state: max(0, spent - before.cpu[state]) for state, spent in after.cpu.items()}
    if whole := sum(cpu.values()):
        busy = whole - sum(cpu.get(state, 0) for state in ("idle", "iowait", "steal"))
        sample["cpu_percent"] = 100 * busy / whole
        if "iowait" in cpu:
            sample["iowait_percent"] = 100 * cpu["iowait"] / whole
    for name in after.moved.keys() & before.moved.keys():
        sample[name] = (after.moved[name] - before.moved[name]) / MB / seconds
    return sample


def traffic(before: Counters, after: Counters) -> dict[str, list[float]]:
    """The MB a second in and out of each interface that was used. The reader knows which count."""
    scale = MB * (after.clock - before.clock)
    return {
        name: [round((now - then) / scale, 4) for now, then in zip(counts, earlier, strict=True)]
        for name, counts in after.interfaces.items()
        if (earlier := before.interfaces.get(name, counts)) != counts
    }


def levels() -> dict[str, float]:
    memory = psutil.virtual_memory()
    return {
        "load": psutil.getloadavg()[0],
        "memory_used_mb": (memory.total - memory.available) / MB,
        "memory_total_mb": memory.total / MB,
        "swap_used_mb": psutil.swap_memory().used / MB,
    }


class Gpus:
    """The latest that nvidia-smi has said of each GPU. It is too slow to start for each sample."""

    def __init__(self, seconds: int) -> None:
        self._latest: dict[int, tuple[int, int]] = {}
        threading.Thread(target=self._follow, args=(seconds,), daemon=True).start()

    def levels(self) -> dict[str, float]:
        if not (cards := list(self._latest.values())):
            return {}
        busy, used = map(sum, zip(*cards, strict=True))
        return {"gpu_percent": busy / len(cards), "gpu_memory_mb": used}

    def _follow(self, seconds: int) -> None:
        query = ["--query-gpu=index,utilization.gpu,memory.used", "--format=csv,noheader,nounits"]
        with (
            contextlib.suppress(OSError),
            subprocess.Popen(
                ["nvidia-smi", *query, f"--loop={seconds}"], stdout=subprocess.PIPE
            ) as process,
        ):
            for line in process.stdout or ():
                with contextlib.suppress(ValueError):  # A card that cannot tell says "[N/A]".
                    index, busy, used = map(int, line.split(b","))
                    self._latest[index] = (busy, used)
        self._latest = {}


def append(folder: Path, moment: int, sample: dict[str, object]) -> None:
    log = folder / f"{moment - moment % LOG_SECONDS}.jsonl"
    if not log.exists():
        folder.mkdir(parents=True, exist_ok=True)
        for old in sorted(folder.glob("*.jsonl"), reverse=True)[KEPT_LOGS - 1 :]:
            old.unlink()
    with log.open("a") as file:
        file.write(json.dumps({"time": moment, **sample}) + "\n")  # fetch.py needs the time first.


def main(folder: Path, seconds: int) -> None:
    gpus, before = Gpus(seconds), read_counters()
    time.sleep(seconds / 4)  # The kernel counts CPU time too coarsely for a shorter sample.
    while True:
        time.sleep(seconds - time.time() % seconds + _PAST_THE_SECOND)
        moment, after = int(time.time()), read_counters()
        measures = rates(before, after) | levels() | gpus.levels()
        sample: dict[str, object] = {name: round(value, 3) for name, value in measures.items()}
        with contextlib.suppress(OSError):  # A full disk leaves a gap.
            append(folder, moment, sample | {"interfaces": traffic(before, after)})
        before = after


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
