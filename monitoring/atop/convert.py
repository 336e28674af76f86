"""Convert atop logs on this machine to tables, for `rayrig traces LOG...`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from monitoring.atop.excerpt import LogError, excerpt, printed, read_header, samples
from monitoring.atop.fetch import Excerpt, store_excerpt
from monitoring.clock import Span
from monitoring.host import MonitorError
from monitoring.store import Store, open_store


@dataclass(frozen=True, order=True)
class AtopLog:
    """A log that this machine's atop can read."""

    node: str
    begins: int
    path: Path


def inspect_log(atop: str, path: Path) -> AtopLog:
    """Raises MonitorError unless the log's first sample can be read."""
    try:
        with path.open("rb") as file:
            header = read_header(file)
            first = next(samples(file, header, len(header.content)), None)
            if first is None:
                raise LogError("it holds no whole sample")
            printed(atop, header, file.read(first.length))
    except (LogError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise MonitorError(f"{path} cannot be read: {cause}.") from None
    # The host name is used as a folder name.
    return AtopLog(
        re.sub(r"^\.|[^\w.-]", "_", header.host) or "unnamed", first.time, path.resolve()
    )


def convert_logs(atop: str, logs: Sequence[AtopLog], traces: Path, span: Span) -> list[str]:
    """Write each host's tables to `traces/<host>/`, and return notices."""
    notices = []
    for log in sorted(set(logs)):
        with open_store(traces / log.node) as store:
            if not _convert(atop, log.path, store, span):
                notices.append(f"{log.path} is cut off or damaged. Its whole samples were read.")
    return notices


def _convert(atop: str, path: Path, store: Store, span: Span) -> bool:
    """Return False if the log is damaged or cut off."""
    offset, more, sound = 0, True, True
    while more:
        try:
            cut = excerpt(atop, path, offset, span.since, span.until or math.inf)
        except LogError:
            return False
        batch = msgspec.convert(cut, Excerpt)
        store_excerpt(store, batch)
        offset, more, sound = batch.offset, batch.more, sound and not batch.damaged
    return sound and (span.until is not None or offset == path.stat().st_size)
