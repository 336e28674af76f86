"""Summarise a node's traces, and downsample them for the timeline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from monitoring.series import Stretch, seconds_of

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


def summarise(series: pd.DataFrame) -> Load | None:
    seconds = int(series["cpu_percent"].count())
    if not seconds:
        return None

    def total(*columns: str) -> float | None:
        return _known(series[list(columns)].astype(float).sum(min_count=1).sum(min_count=1))

    return Load(
        seconds=seconds,
        cpu_share=float(series["cpu_percent"].mean()) / 100,
        load=_known(series["load"].dropna().median()),
        peak_memory_mb=_known(series["memory_used_mb"].max()),
        memory_mb=_known(series["memory_total_mb"].max()),
        swapped_out_mb=total("swap_out_mb_s"),
        disk_mb=total("disk_read_mb_s", "disk_write_mb_s"),
        network_mb=total("net_in_mb_s", "net_out_mb_s"),
    )


def thin(series: pd.DataFrame, stretches: Sequence[Stretch], nodes: int) -> list[Lines]:
    if not series["cpu_percent"].count():
        return []
    step = math.ceil(len(series) / min(_POINTS / nodes, _POINTS_OF_A_NODE))
    return [_lines(series.loc[seconds_of(stretch)], step) for stretch in stretches]


def _lines(series: pd.DataFrame, step: int) -> Lines:
    memory = 100 * series["memory_used_mb"] / series["memory_total_mb"]
    buckets = series.assign(memory=memory).groupby(np.arange(len(series)) // step)
    peaks, means = buckets.max(), buckets[["cpu_percent", "gpu_percent"]].mean()
    lines = {
        "cpu": (means["cpu_percent"], 0),
        "gpu": (means["gpu_percent"], 0),
        "memory": (peaks["memory"], 1),
        "received": (peaks["net_in_mb_s"], 3),
        "sent": (peaks["net_out_mb_s"], 3),
    }
    if step > 1:
        lines["cpuPeak"] = (peaks["cpu_percent"], 0)
    values = {
        name: [None if math.isnan(value) else round(value, digits or None) for value in line]
        for name, (line, digits) in lines.items()
        if line.count()
    }
    return Lines(int(series.index[0]) if len(series) else 0, step, values)


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
