"""Fetch a host's new Netdata samples into its store, as the columns that its charts give."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import httpx
import msgspec
from netdata import Netdata
from netdata.exceptions import NetdataError

from monitoring.clock import Span
from monitoring.host import Host, MonitorError
from monitoring.store import Store
from monitoring.tables import MB, Row, is_network_card
from rayrig_common.coroutines import run_coroutine

_KIB = 1024 / MB
_KILOBIT = 1000 / 8 / MB
_BUSY = ("user", "system", "nice", "irq", "softirq", "guest", "guest_nice")
_SWAP, _SWAP_IO = ("system.swap", "mem.swap"), ("system.swapio", "mem.swapio")
# Netdata averages a long range down to fewer points, so it is asked an hour at a time.
WINDOW_SECONDS = 3600
_TIMEOUT_SECONDS = 30

_Points = dict[int, dict[str, float]]  # A chart's dimensions that have a value, at each time.


@dataclass(frozen=True)
class _Chart:
    """A chart as `/api/v1/charts` lists it."""

    id: str
    context: str
    update_every: int
    first_entry: int
    last_entry: int


@dataclass(frozen=True)
class _ChartColumn:
    contexts: tuple[str, ...]  # Versions of Netdata differ in some names.
    dimensions: tuple[str, ...]  # To add up.
    scale: float = 1
    mean: bool = False  # Over several charts of the context, in place of their sum.


_COLUMNS = {
    "cpu_percent": _ChartColumn(("system.cpu",), _BUSY),
    "iowait_percent": _ChartColumn(("system.cpu",), ("iowait",)),
    "load": _ChartColumn(("system.load",), ("load1",)),
    "memory_used_mb": _ChartColumn(("system.ram",), ("used",)),
    "memory_total_mb": _ChartColumn(("system.ram",), ("free", "used", "cached", "buffers")),
    "swap_used_mb": _ChartColumn(_SWAP, ("used",)),
    "swap_in_mb_s": _ChartColumn(_SWAP_IO, ("in",), _KIB),
    "swap_out_mb_s": _ChartColumn(_SWAP_IO, ("out",), _KIB),
    "disk_read_mb_s": _ChartColumn(("system.pgpgio",), ("in",), _KIB),
    "disk_write_mb_s": _ChartColumn(("system.pgpgio",), ("out",), _KIB),
    "net_in_mb_s": _ChartColumn(("net.net",), ("received",), _KILOBIT),
    "net_out_mb_s": _ChartColumn(("net.net",), ("sent",), _KILOBIT),
    "gpu_percent": _ChartColumn(("gpu.busy",), ("busy",), mean=True),
    "gpu_memory_mb": _ChartColumn(("gpu.memory",), ("used",)),
}
_CONTEXTS = {context for column in _COLUMNS.values() for context in column.contexts}


def _is_wanted(chart: _Chart) -> bool:
    if chart.context == "net.net":
        return is_network_card(chart.id.removeprefix("net."))
    return chart.context in _CONTEXTS


def _rows(points: Mapping[_Chart, _Points], times: Sequence[int], seconds: int) -> list[Row]:
    """The table's rows at these times, from each chart's points."""
    rows: dict[int, dict[str, float]] = {time: {"time": time, "seconds": seconds} for time in times}
    for name, column in _COLUMNS.items():
        charts = [(chart, own) for chart, own in points.items() if chart.context in column.contexts]
        for time, row in rows.items():
            if parts := list(_parts(charts, column, time)):
                row[name] = float(sum(parts)) / (len(parts) if column.mean else 1) * column.scale
    return list(rows.values())


def _parts(
    charts: Sequence[tuple[_Chart, _Points]], column: _ChartColumn, time: int
) -> Iterator[float]:
    for chart, points in charts:
        # The load is sampled less often than the rest, and holds until its next sample.
        moments = range(time, time - 2 * chart.update_every + 1, -1)
        point = next((points[moment] for moment in moments if moment in points), {})
        if values := [point[name] for name in column.dimensions if name in point]:
            yield sum(values)


def fetch_netdata(host: Host, port: int, store: Store, span: Span) -> None:
    """Append what the store lacks of the span, which is on the host's clock."""
    with host.tunnel(port) as local_port:
        try:
            run_coroutine(_fetch(local_port, store, span))
        except (NetdataError, httpx.HTTPError, ValueError):
            raise MonitorError(f"Netdata does not answer on port {port}.") from None


async def _fetch(port: int, store: Store, span: Span) -> None:
    # Plain HTTP to loopback needs neither a proxy nor the slow loading of certificates.
    async with httpx.AsyncClient(trust_env=False, verify=False) as http:
        client = Netdata("127.0.0.1", port, timeout=_TIMEOUT_SECONDS, httpx_client=http)
        listing = (await _get(client, "charts")).get("charts", {})
        charts = list(filter(_is_wanted, msgspec.convert(list(listing.values()), list[_Chart])))
        cpu = next((chart for chart in charts if chart.context == "system.cpu"), None)
        if cpu is None:
            return  # The agent has only just started.
        skew = store.cursor.skew
        first = max(math.floor(span.since), store.cursor.netdata_until + skew, cpu.first_entry)
        # The newest second may not have reached every chart yet.
        last = cpu.last_entry - cpu.update_every
        if span.until is not None:
            last = min(last, math.ceil(span.until))
        for after in range(first, last, WINDOW_SECONDS):
            before = min(after + WINDOW_SECONDS, last)
            points = {chart: await _points(client, chart, after, before) for chart in charts}
            times = sorted(time for time in points[cpu] if time > after)
            store.append_rows("netdata", _rows(points, times, cpu.update_every))
            store.commit(netdata_until=before - skew)


async def _points(client: Netdata, chart: _Chart, after: int, before: int) -> _Points:
    """A chart's samples by time, from a little before `after`. Gaps have no rows."""
    after -= 2 * chart.update_every
    if chart.first_entry > before or chart.last_entry <= after:
        return {}
    options = "seconds,abs,unaligned,natural-points,flip"
    reply = await _get(client, "data", chart=chart.id, after=after, before=before, options=options)
    points = {}
    for values in reply["data"]:
        point = {n: v for n, v in zip(reply["labels"], values, strict=True) if v is not None}
        if (time := point.pop("time")) <= before and point:
            points[time] = point
    return points


async def _get(client: Netdata, endpoint: str, **query: str | int) -> dict[str, Any]:
    # The client's own methods give only a chart's latest sample.
    reply: dict[str, Any] | None = await client.get_data(client.base_url / endpoint % query)
    if reply is None:
        raise NetdataError
    return reply
