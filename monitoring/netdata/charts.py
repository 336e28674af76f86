"""Which of Netdata's charts make up each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from monitoring.tables import MB, is_network_card

_KIB = 1024 / MB
_KILOBIT = 1000 / 8 / MB
_BUSY = ("user", "system", "nice", "irq", "softirq", "guest", "guest_nice")
_SWAP, _SWAP_IO = ("system.swap", "mem.swap"), ("system.swapio", "mem.swapio")


@dataclass(frozen=True)
class Chart:
    """A chart as `/api/v1/charts` lists it."""

    id: str
    context: str
    update_every: int
    first_entry: int
    last_entry: int


@dataclass(frozen=True)
class _Column:
    contexts: tuple[str, ...]  # Versions of Netdata differ in some names.
    dimensions: tuple[str, ...]  # To add up.
    scale: float = 1
    mean: bool = False  # Over several charts of the context, in place of their sum.


_COLUMNS = {
    "cpu_percent": _Column(("system.cpu",), _BUSY),
    "iowait_percent": _Column(("system.cpu",), ("iowait",)),
    "load": _Column(("system.load",), ("load1",)),
    "memory_used_mb": _Column(("system.ram",), ("used",)),
    "memory_total_mb": _Column(("system.ram",), ("free", "used", "cached", "buffers")),
    "swap_used_mb": _Column(_SWAP, ("used",)),
    "swap_in_mb_s": _Column(_SWAP_IO, ("in",), _KIB),
    "swap_out_mb_s": _Column(_SWAP_IO, ("out",), _KIB),
    "disk_read_mb_s": _Column(("system.pgpgio",), ("in",), _KIB),
    "disk_write_mb_s": _Column(("system.pgpgio",), ("out",), _KIB),
    "net_in_mb_s": _Column(("net.net",), ("received",), _KILOBIT),
    "net_out_mb_s": _Column(("net.net",), ("sent",), _KILOBIT),
    "gpu_percent": _Column(("gpu.busy",), ("busy",), mean=True),
    "gpu_memory_mb": _Column(("gpu.memory",), ("used",)),
}
_CONTEXTS = {context for column in _COLUMNS.values() for context in column.contexts}


def is_wanted(chart: Chart) -> bool:
    if chart.context == "net.net":
        return is_network_card(chart.id.removeprefix("net."))
    return chart.context in _CONTEXTS


def columns(points: Mapping[Chart, pd.DataFrame], times: Sequence[int]) -> pd.DataFrame:
    """The table's columns at these times, from each chart's points. What is unknown stays empty."""
    table = pd.DataFrame(index=pd.Index(times, name="time"))
    for name, column in _COLUMNS.items():
        parts = {
            chart: frame.filter(column.dimensions)
            .sum(axis="columns", min_count=1)
            # The load is sampled less often than the rest, and holds until its next sample.
            .reindex(table.index, method="ffill", tolerance=2 * (chart.update_every - 1))
            for chart, frame in points.items()
            if chart.context in column.contexts and not frame.empty
        }
        if parts:
            each = pd.DataFrame(parts)
            total = each.mean(axis=1) if column.mean else each.sum(axis=1, min_count=1)
            table[name] = total * column.scale
    return table
