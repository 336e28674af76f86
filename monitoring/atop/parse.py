"""atop's parseable output as tables. Fields are as in atop(1), "Parseable output".

New versions of atop add fields at the ends of lines, so positions count from the start.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from monitoring.tables import MB, is_network_card

_SECTOR = 512
# A name has at most 15 characters, but they may be spaces and brackets.
_PROCESS = re.compile(r"(\d+) \((.{0,15})\) \S (.*)")
_FORMULA = re.compile(r"^(?=[=+@-])")

Row = dict[str, float | str]


@dataclass
class _Sample:
    time: int = 0
    since_boot: bool = False
    lines: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def numbers(self, label: str, count: int) -> list[float]:
        return [float(word) for word in self.lines[label][0].split()[:count]]

    def processes(self, label: str) -> dict[tuple[int, str], list[str]]:
        matches = filter(None, map(_PROCESS.match, self.lines[label]))
        return {(int(match[1]), match[2]): match[3].split() for match in matches}


def parse(text: str) -> tuple[list[Row], list[Row]]:
    """The system's table and the processes', with `time` in Unix seconds."""
    system: list[Row] = []
    processes: list[Row] = []
    for sample in _samples(text):
        hertz, cpus, *ticks = sample.numbers("CPU", 10)
        # Each start of atop opens with totals since boot, which say nothing about now.
        if sample.since_boot or not sum(ticks):
            continue
        # The stated interval is in whole seconds, too coarse for a sample taken on request.
        seconds = sum(ticks) / hertz / cpus
        interval: Row = {"time": sample.time, "seconds": round(seconds, 2)}
        system.append(interval | _levels(sample, ticks) | _rates(sample, seconds))
        processes += (interval | row for row in _active_processes(sample))
    return system, processes


def _samples(text: str) -> Iterator[_Sample]:
    sample = _Sample()
    for line in text.split("\n"):
        if line == "RESET":
            sample.since_boot = True
        elif line == "SEP":
            if sample.lines["CPU"]:
                yield sample
            sample = _Sample()
        elif len(words := line.split(" ", 6)) == 7:
            label, _host, epoch, _date, _time, _interval, rest = words
            sample.lines[label].append(rest)
            if label == "CPU":
                sample.time = int(epoch)


def _levels(sample: _Sample, ticks: list[float]) -> Row:
    system, user, nice, _idle, wait, irq, softirq, _steal = ticks
    page, total, free, cache, buffers, _, _, reclaimable, _, shared = sample.numbers("MEM", 10)
    _, swap, free_swap = sample.numbers("SWP", 3)
    # Shared memory, such as Ray's object store, is counted as cache but cannot be dropped.
    used = total - free - buffers - reclaimable - (cache - shared)
    return {
        "cpu_percent": 100 * (system + user + nice + irq + softirq) / sum(ticks),
        "iowait_percent": 100 * wait / sum(ticks),
        "load": sample.numbers("CPL", 2)[1],
        "memory_used_mb": used * page / MB,
        "memory_total_mb": total * page / MB,
        "swap_used_mb": (swap - free_swap) * page / MB,
    }


def _rates(sample: _Sample, seconds: float) -> Row:
    page, _, _, _, swapped_in, swapped_out = sample.numbers("PAG", 6)
    disks = [line.split() for line in sample.lines["DSK"]]
    interfaces = [line.split() for line in sample.lines["NET"] if not line.startswith("upper ")]
    cards = [words for words in interfaces if is_network_card(words[0])]
    moved = {
        "swap_in_mb_s": swapped_in * page,
        "swap_out_mb_s": swapped_out * page,
        "disk_read_mb_s": sum(int(disk[3]) for disk in disks) * _SECTOR,
        "disk_write_mb_s": sum(int(disk[5]) for disk in disks) * _SECTOR,
        "net_in_mb_s": sum(int(card[2]) for card in cards),
        "net_out_mb_s": sum(int(card[4]) for card in cards),
    }
    return {name: size / MB / seconds for name, size in moved.items()}


def _active_processes(sample: _Sample) -> Iterator[Row]:
    memory, disk = sample.processes("PRM"), sample.processes("PRD")
    for process, cpu in sample.processes("PRC").items():
        hertz, user, system = map(int, cpu[:3])
        resident_kb, growth_kb = int(memory[process][2]), int(memory[process][5])
        read, written = int(disk[process][3]), int(disk[process][5])
        if user or system or growth_kb or read or written:
            pid, name = process
            yield {
                "pid": pid,
                "name": _FORMULA.sub("'", name),  # So that a spreadsheet takes it as text.
                "cpu_seconds": (user + system) / hertz,
                "memory_mb": resident_kb / 1024,
                "read_bytes": read * _SECTOR,
                "written_bytes": written * _SECTOR,
            }
