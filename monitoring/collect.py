"""One round of collection from one host."""

from pathlib import Path

from monitoring.atop.fetch import fetch_atop
from monitoring.clock import Span, settle
from monitoring.errors import MonitorError
from monitoring.host import Monitors
from monitoring.netdata.fetch import fetch_netdata
from monitoring.store import open_store


def collect(
    folder: Path, monitors: Monitors, span: Span, *, skew: float | None = 0, final: bool = False
) -> list[str]:
    """Add to `folder` what it lacks of the span, and return what went wrong with either monitor.

    The span and the tables are on the common clock, which the host's is `skew` seconds ahead of.
    None keeps the last known skew. The `final` round has atop take one more sample first.
    """
    problems = []
    with open_store(folder) as store:
        if skew is not None:
            store.commit(skew=settle(skew, store.progress.skew))
        span = span.shifted(store.progress.skew)
        if monitors.atop:
            try:
                fetch_atop(monitors.host, monitors.atop, store, span, sample_now=final)
            except MonitorError as error:
                problems.append(str(error))
        if monitors.netdata_port:
            try:
                fetch_netdata(monitors.host, monitors.netdata_port, store, span)
            except MonitorError as error:
                problems.append(str(error))
    return problems


def seal(folder: Path) -> None:
    """Write a node's tables as Parquet too. A later round may still add to them."""
    if folder.is_dir():
        with open_store(folder) as store:
            store.seal()
