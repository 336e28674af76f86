"""Fetch a host's new samples of atop, Netdata and psutil into its folder of traces."""

from pathlib import Path

from monitoring.atop.fetch import fetch_atop
from monitoring.clock import Span, round_skew
from monitoring.host import MonitorError, Monitors
from monitoring.netdata.fetch import fetch_netdata
from monitoring.psutil.fetch import fetch_psutil
from monitoring.store import open_store


def collect(
    folder: Path, monitors: Monitors, span: Span, *, skew: float | None = 0, final: bool = False
) -> list[str]:
    """Add to `folder` what it lacks of the span, and return what went wrong with any monitor.

    The span and the tables use the head's clock, and the host's clock is `skew` seconds ahead of
    that. With `skew=None`, the last known skew is used. If `final`, atop takes one more sample
    first.
    """
    problems = []
    with open_store(folder) as store:
        if skew is not None:
            store.commit(skew=round_skew(skew, store.cursor.skew))
        span = span.shifted(store.cursor.skew)
        if monitors.atop:
            try:
                fetch_atop(monitors.host, monitors.atop, store, span, sample_now=final)
            except MonitorError as error:
                problems.append(str(error))
        if monitors.netdata_port:
            try:
                fetch_netdata(monitors.host, monitors.netdata_port, store, span)
                return problems
            except MonitorError as error:
                problems.append(str(error))
        if monitors.psutil_logs:
            try:
                fetch_psutil(monitors.host, monitors.psutil_logs, store, span)
            except MonitorError as error:
                problems.append(str(error))
    return problems


def save_parquet(folder: Path) -> None:
    """Write a node's tables as Parquet too. `collect` may still add to them later."""
    if folder.is_dir():
        with open_store(folder) as store:
            store.save_parquet()
