"""Traces without a sweep: record while work runs, fetch a past span, or convert atop logs."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from mltasks.s3.address import refuse_address
from monitoring.clock import Span
from monitoring.host import MonitorError
from monitoring.local import find_program
from provision.cluster import Cluster
from provision.errors import NodeError
from provision.inventory import one_list
from rayrig.open_cluster import open_cluster
from rayrig.periodic import every
from rayrig.tracing.local import COLLECT_SECONDS, local_monitors
from rayrig.tracing.nodes import collect_traces, head_clock_offset
from rayrig_common.errors import InputError, RayrigError

_log = logging.getLogger(__name__)


@contextmanager
def record(
    inventory: str | Path | Sequence[str | Path] | None = None, *, out: str | Path | None = None
) -> Iterator[Path]:
    """Trace a cluster, or this machine, while the block runs, as `rayrig record` does.

    Yields the folder that holds `traces/` and `report.html` once the block has ended, even if it
    raised. Raises RayrigError before the block if `up` has not set the cluster up.
    """
    folder = _new_folder(None if out is None else Path(out))
    with _trace_here(folder) if inventory is None else _trace_nodes(folder, one_list(inventory)):
        yield folder


def fetch_past(inventory: Path, span: Span, out: Path | None) -> Path:
    """The span is on this machine's clock."""
    folder, cluster = _new_folder(out), _cluster(inventory)
    span = span.shifted(head_clock_offset(cluster))
    _create(folder)
    notices = collect_traces(folder, cluster, span.since, until=span.until, final=True)
    return _write_report(folder, notices, required=True)


def convert(paths: Sequence[Path], span: Span, out: Path | None) -> Path:
    from monitoring.atop.convert import convert_logs, inspect_log
    from monitoring.collect import save_parquet

    folder, atop = _new_folder(out), find_program("atop")
    if atop is None:
        raise InputError("Only atop can read its logs. `sudo apt install atop` installs it.")
    try:
        logs = [inspect_log(atop, path) for path in paths]
    except MonitorError as error:
        raise InputError(str(error)) from None
    _create(folder)
    notices = convert_logs(atop, logs, folder / "traces", span)
    for node in {log.node for log in logs}:
        save_parquet(folder / "traces" / node)
    return _write_report(folder, notices, required=True)


@contextmanager
def _trace_here(folder: Path) -> Iterator[None]:
    _create(folder)
    notices: list[str] = []
    try:
        with local_monitors(folder, "local") as notices:
            yield
    finally:
        _write_report(folder, notices)


@contextmanager
def _trace_nodes(folder: Path, inventory: Path) -> Iterator[None]:
    cluster = _cluster(inventory)
    since = time.time() + head_clock_offset(cluster)
    _create(folder)

    def gather() -> None:
        collect_traces(folder, cluster, since)

    try:
        with every(COLLECT_SECONDS, gather):
            yield
    finally:
        _write_report(folder, collect_traces(folder, cluster, since, final=True))


def _cluster(inventory: Path) -> Cluster:
    """Open the cluster, and check that `up` has installed the monitors on its head."""
    cluster = open_cluster(inventory)
    head = cluster.connect(cluster.inventory.head)
    if not head.run(head.in_prefix('if [ -x "$prefix/bin/atop" ]; then echo yes; fi')):
        raise NodeError(f"{head.node.name} has no monitors. Run `rayrig up -i {inventory}` first.")
    return cluster


def _new_folder(out: Path | None) -> Path:
    folder = out or Path(f"traces-{datetime.now().astimezone():%Y%m%d-%H%M%S}")
    refuse_address(folder, "a recording's folder")
    if (folder / "report.html").exists() or any(folder.glob("traces/*/*.csv")):
        raise InputError(f"{folder} already holds traces. Name a new folder with --out.")
    return folder.absolute()  # The work may change the working folder.


def _create(folder: Path) -> None:
    try:
        (folder / "traces").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None


def _write_report(folder: Path, notices: Sequence[str], *, required: bool = False) -> Path:
    from rayrig.report import write_recording

    for notice in notices:
        _log.warning("%s", notice)
    if required and not any(folder.glob("traces/*/*.csv")):
        for progress in folder.glob("traces/*/.progress.json"):
            progress.unlink()  # So that the next try, with another span, starts afresh.
        raise RayrigError("There is no sample in that span. Try an earlier --since.")
    write_recording(folder)
    return folder
