"""Collect traces of this machine, for work that runs without `-i`."""

import importlib
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from monitoring.clock import Span
from monitoring.local import running_monitors
from rayrig.periodic import every
from rayrig.secret_arguments import has_secret_arguments, keep_command_lines_out
from rayrig_common.scratch import scratch_folder

COLLECT_SECONDS = 30
# Netdata needs about this long to open its port, so until then it is not expected to answer.
_START_SECONDS = 10
_NO_ATOP = (
    "atop is not installed, so the traces have the whole machine's use, but not each process's. "
    "On Debian or Ubuntu, `sudo apt install atop` installs it."
)


@contextmanager
def local_monitors(folder: Path, node: str) -> Iterator[list[str]]:
    """Run the monitors here while the block lasts, and fill `folder/traces/<node>/`.

    Yields notices: at once if atop is missing, and after the block about failed ones too.
    """
    span, traces = Span(time.time()), folder / "traces" / node
    began_beside_secrets = has_secret_arguments(span.since)  # It may be gone by the first round.

    def mind_secrets() -> None:
        if began_beside_secrets or has_secret_arguments(span.since):
            keep_command_lines_out(folder)

    with scratch_folder() as scratch, running_monitors(scratch) as monitors:
        notices = [_NO_ATOP] if sys.platform == "linux" and not monitors.atop else []

        def gather() -> None:
            from monitoring.collect import collect

            mind_secrets()
            collect(traces, monitors, span)

        try:
            # The imports of the first round and of the last are best done while Ray starts.
            import_arrow = partial(importlib.import_module, "pyarrow.parquet")
            with every(COLLECT_SECONDS, gather, at_once=True, prepare=import_arrow):
                yield notices
        finally:
            from monitoring.collect import collect, save_parquet

            mind_secrets()
            problems = collect(traces, monitors, span, final=True)
            save_parquet(traces)
            if time.time() - span.since > _START_SECONDS:
                notices += problems
