"""Fetch the lines that sampler.py has added into the nodes' stores."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from monitoring.clock import Span
from monitoring.ray import sampler

SAMPLER = Path(sampler.__file__)

_SPARE_LINES = 30
_FOLDER_NAME = re.compile(r"\w[\w.:-]*")

Sample = dict[str, float]


class RaySamples:
    def __init__(self, traces: Path) -> None:
        self._traces = traces
        self._read_at: float | None = None

    def collect(self, tail: Callable[[int | None], bytes], span: Span) -> None:
        """Add what `traces/<node>/` lacks. `tail(n)` gives the file's last n lines, or all.

        A span with an end marks the last call, which also writes Parquet.
        """
        from monitoring.collect import save_parquet

        now, lines = time.time(), None
        if self._read_at is not None:
            lines = int((now - self._read_at) / sampler.SECONDS) + _SPARE_LINES
        for node, samples in _by_node(tail(lines)).items():
            _store(self._traces / node, samples, span)
        self._read_at = now
        if span.until is not None:
            for table in self._traces.glob("*/ray.csv"):
                save_parquet(table.parent)


def _by_node(text: bytes) -> dict[str, list[Sample]]:
    samples = defaultdict(list)
    for line in text.splitlines():
        with suppress(ValueError):  # The last may be half written.
            for node, sample in json.loads(line).items():
                if _FOLDER_NAME.fullmatch(node):
                    samples[node].append(sample)
    return samples


def _store(folder: Path, samples: list[Sample], span: Span) -> None:
    from monitoring.store import open_store

    with open_store(folder) as store:
        since = max(span.since, store.cursor.ray_until)
        if new := [sample for sample in samples if sample["time"] > since]:
            store.append_rows("ray", [{**each, "time": round(each["time"])} for each in new])
            store.commit(ray_until=new[-1]["time"])
