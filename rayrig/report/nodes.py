"""A sweep's nodes: the trials that each one ran, and its traces, summarised and downsampled."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mltasks.record import Attempt, Machine
from monitoring.series import Series, Stretch, gaps, read_series, readable_parts, within
from rayrig.report.run_view import RunView, end_of

# The most points to draw for all nodes together, and for one node.
_POINTS, _POINTS_OF_A_NODE = 50_000, 4_000


@dataclass(frozen=True)
class Lines:
    """One stretch of a node's series. Point `i` stands for `step` seconds from `start + i * step`.

    `cpu` and `gpu` are their means. The others are their peaks, so that thinning hides no spike.
    """

    start: int
    step: int
    values: Mapping[str, Sequence[float | None]]


@dataclass(frozen=True)
class Load:
    """A node's traces over some seconds. What no monitor measured is None."""

    seconds: int
    cpu_share: float
    load: float | None
    peak_memory_mb: float | None
    memory_mb: float | None
    swapped_out_mb: float | None
    disk_mb: float | None
    network_mb: float | None


def summarise(series: Series) -> Load | None:
    def known(*columns: str) -> np.ndarray:
        values = np.concatenate([series[name] for name in columns], dtype=float)
        measured: np.ndarray = values[~np.isnan(values)]
        return measured

    def figure(reduce: Callable[[Any], float], *columns: str) -> float | None:
        return float(reduce(values)) if len(values := known(*columns)) else None

    if not len(cpu := known("cpu_percent")):
        return None
    return Load(
        seconds=len(cpu),
        cpu_share=float(cpu.mean()) / 100,
        load=figure(np.median, "load"),
        peak_memory_mb=figure(np.max, "memory_used_mb"),
        memory_mb=figure(np.max, "memory_total_mb"),
        swapped_out_mb=figure(np.sum, "swap_out_mb_s"),
        disk_mb=figure(np.sum, "disk_read_mb_s", "disk_write_mb_s"),
        network_mb=figure(np.sum, "net_in_mb_s", "net_out_mb_s"),
    )


def thin(series: Series, stretches: Sequence[Stretch], nodes: int) -> list[Lines]:
    if np.isnan(series["cpu_percent"]).all():
        return []
    step = math.ceil(len(series) / min(_POINTS / nodes, _POINTS_OF_A_NODE))
    return [_lines(within(series, stretch), step) for stretch in stretches]


@np.errstate(invalid="ignore", divide="ignore")  # What has no sample becomes NaN.
def _lines(series: Series, step: int) -> Lines:
    starts = np.arange(0, len(series), step)

    def peaks(values: np.ndarray) -> np.ndarray:
        return np.fmax.reduceat(values, starts)

    def means(values: np.ndarray) -> np.ndarray:
        sums = np.add.reduceat(np.nan_to_num(values), starts, dtype=float)
        return sums / np.add.reduceat(~np.isnan(values), starts, dtype=int)

    lines = {
        "cpu": (means(series["cpu_percent"]), 0),
        "gpu": (means(series["gpu_percent"]), 0),
        "memory": (peaks(100 * series["memory_used_mb"] / series["memory_total_mb"]), 1),
        "received": (peaks(series["net_in_mb_s"]), 3),
        "sent": (peaks(series["net_out_mb_s"]), 3),
    }
    if step > 1:
        lines["cpuPeak"] = (peaks(series["cpu_percent"]), 0)
    values = {
        name: [None if math.isnan(each) else round(each, digits or None) for each in line.tolist()]
        for name, (line, digits) in lines.items()
        if not np.isnan(line).all()
    }
    return Lines(int(series["time"][0]) if len(series) else 0, step, values)


@dataclass(frozen=True)
class NodeView:
    machine: Machine
    attempts: Sequence[Attempt]
    lines: Sequence[Lines]
    gaps: Sequence[Stretch]
    load: Load | None  # Once set-up was over.
    load_when_full: Load | None  # While a trial ran in every slot.

    @property
    def name(self) -> str:
        return self.machine.name


def machines_of(folder: Path, run: RunView) -> list[Machine]:
    """A node that never reached the scheduler still has traces worth showing."""
    names = [machine.name for machine in run.machines]
    absent = sorted(path.name for path in folder.glob("traces/*/") if path.name not in names)
    return run.machines + [Machine(name, 0, 0, 0, 0) for name in absent]


def with_true_gaps(views: list[NodeView]) -> list[NodeView]:
    """Where no node has traces there were no monitors, so gaps mean nothing."""
    return views if any(view.lines for view in views) else [replace(v, gaps=[]) for v in views]


def timeline_data(run: RunView, nodes: Sequence[NodeView]) -> dict[str, object]:
    """What static/timeline.js draws."""
    return {
        "periods": [(period.requested, period.scheduling, period.ended) for period in run.periods],
        "nodes": [
            {"name": n.name, "slots": n.machine.slots, "lines": n.lines, "gaps": n.gaps}
            for n in nodes
        ],
    }


def view_node(traces: Path, run: RunView, machine: Machine, nodes: int) -> NodeView:
    spans = [(period.requested, period.ended) for period in run.periods]
    stretches = list(readable_parts(traces, spans))
    series = read_series(traces, stretches)
    attempts = run.attempts_on.get(machine.name, [])
    lines = thin(series, stretches, nodes)
    middles = series["time"] + 0.5
    working = _overlaps(middles, [(period.scheduling, period.ended) for period in run.periods]) > 0
    busy_slots = _overlaps(middles, [(attempt.started, end_of(attempt)) for attempt in attempts])
    silences = [
        gap
        for period in run.periods
        if machine.name in (member.name for member in period.machines)
        for gap in gaps(series, (period.scheduling, period.ended))
        # While a sweep runs, its newest samples have yet to be fetched.
        if not (run.awaits_traces and gap[1] >= run.periods[-1].ended)
    ]
    full = busy_slots >= max(machine.slots, 1)
    return NodeView(
        machine, attempts, lines, silences, summarise(series[working]), summarise(series[full])
    )


def _overlaps(times: np.ndarray, stretches: Sequence[Stretch]) -> np.ndarray:
    """How many of the stretches hold each time."""
    begun = np.searchsorted(sorted(start for start, _ in stretches), times)
    counts: np.ndarray = begun - np.searchsorted(sorted(end for _, end in stretches), times)
    return counts


def kinds_of_machine(machines: Sequence[Machine]) -> list[tuple[list[str], Machine]]:
    """Each kind once, with the names of the machines that are of it."""
    groups = defaultdict(list)
    for machine in machines:
        gibibytes = round(machine.memory / 2**30)
        kind = (machine.cpus, machine.gpus, gibibytes, machine.slots, machine.software)
        groups[repr(kind)].append(machine)
    return [([machine.name for machine in group], group[0]) for group in groups.values()]
