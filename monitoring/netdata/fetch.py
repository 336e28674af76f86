"""Fetch a host's new Netdata samples into its store."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import msgspec
import pandas as pd
from netdata import Netdata
from netdata.exceptions import NetdataError

from monitoring.clock import Span
from monitoring.errors import MonitorError
from monitoring.host import Host
from monitoring.netdata.charts import Chart, columns, is_wanted
from monitoring.store import Store

# Netdata averages a long range down to fewer points, so it is asked an hour at a time.
WINDOW_SECONDS = 3600
_TIMEOUT_SECONDS = 30


def fetch_netdata(host: Host, port: int, store: Store, span: Span) -> None:
    """Append what the store lacks of the span, which is on the host's clock."""
    # The client is asynchronous, and a notebook's thread already runs an event loop.
    with host.tunnel(port) as local_port, ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(asyncio.run, _fetch(local_port, store, span)).result()
        except (NetdataError, httpx.HTTPError, ValueError):
            raise MonitorError(f"Netdata does not answer on port {port}.") from None


async def _fetch(port: int, store: Store, span: Span) -> None:
    # Plain HTTP to loopback needs neither a proxy nor the slow loading of certificates.
    async with httpx.AsyncClient(trust_env=False, verify=False) as http:
        client = Netdata("127.0.0.1", port, timeout=_TIMEOUT_SECONDS, httpx_client=http)
        listing = (await _get(client, "charts")).get("charts", {})
        charts = list(filter(is_wanted, msgspec.convert(list(listing.values()), list[Chart])))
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
            table = columns(points, [time for time in points[cpu].index if time > after])
            store.append_rows("netdata", table.reset_index().assign(seconds=cpu.update_every))
            store.commit(netdata_until=before - skew)


async def _points(client: Netdata, chart: Chart, after: int, before: int) -> pd.DataFrame:
    """A chart's samples by time, from a little before `after`. Gaps have no rows."""
    after -= 2 * chart.update_every
    if chart.first_entry > before or chart.last_entry <= after:
        return pd.DataFrame()
    options = "seconds,abs,unaligned,natural-points,flip"
    reply = await _get(client, "data", chart=chart.id, after=after, before=before, options=options)
    frame = pd.DataFrame(reply["data"], columns=reply["labels"]).set_index("time").astype(float)
    return frame.sort_index().loc[:before].dropna(how="all")


async def _get(client: Netdata, endpoint: str, **query: str | int) -> dict[str, Any]:
    # The client's own methods give only a chart's latest sample.
    reply: dict[str, Any] | None = await client.get_data(client.base_url / endpoint % query)
    if reply is None:
        raise NetdataError
    return reply
