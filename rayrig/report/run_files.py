"""What a report reads beside the journal: curves, logs and traces, each again only if it is new."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from mltasks.engine import live
from mltasks.engine.folder import SweepFolder
from mltasks.record import Attempt, Machine
from rayrig.report.nodes import NodeView, machines_of, view_node, with_true_gaps
from rayrig.report.run_view import RunView, TrialView
from rayrig.report.trial_files import Curve, read_curve, read_log_tail, read_place_of_error

# Size budgets for all trials together, then for one trial.
_CURVE_NUMBERS, _LOG_BYTES = 300_000, 1_000_000
_MOST_CURVE_NUMBERS, _MOST_LOG_BYTES = 1_500, 6_000
_REREAD_SECONDS = 0.1  # For the grown traces of a running sweep. The rest wait for the next page.


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Of a trial's files and its error, as much as the page has room for."""

    curve: Curve
    log: str
    error: str


class RunFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Each beside what it was read from.
        self._excerpts: dict[str, tuple[object, Excerpt]] = {}
        self._nodes: dict[str, tuple[object, NodeView]] = {}  # The one read longest ago is first.
        self._places: dict[tuple[str, float], str | None] = {}

    def excerpt(self, view: TrialView, goal: str | None, sharers: int) -> Excerpt:
        """A share of the page's room. An ended attempt's files came before it, and stay so."""
        latest = view.latest
        if latest is None:
            return Excerpt({}, "", "")
        grown = live.is_live(latest) and stamp_of(self._curve_file(latest))
        source = (latest.started, latest.ending, latest.error, grown, goal, sharers == 1)
        known, excerpt = self._excerpts.get(view.trial.id, (None, None))
        if excerpt is None or known != source:
            numbers = min(_CURVE_NUMBERS // sharers, _MOST_CURVE_NUMBERS)
            log_bytes = min(_LOG_BYTES // sharers, _MOST_LOG_BYTES)
            excerpt = Excerpt(
                read_curve(self._curve_file(latest), numbers, goal),
                read_log_tail(SweepFolder(self.folder), latest, log_bytes),
                (latest.error or "")[: 2 * log_bytes],
            )
            self._excerpts[view.trial.id] = (source, excerpt)
        return excerpt

    def place_of_error(self, attempt: Attempt) -> str | None:
        key = attempt.trial, attempt.started
        if key not in self._places:
            self._places[key] = read_place_of_error(SweepFolder(self.folder), attempt)
        return self._places[key]

    def nodes(self, run: RunView) -> list[NodeView]:
        """Reads one node's traces at a time, and keeps only their summary."""
        machines = {machine.name: machine for machine in machines_of(self.folder, run)}
        until = time.monotonic() + _REREAD_SECONDS
        for name in dict.fromkeys([*self._nodes, *machines]):
            must = name not in self._nodes or not run.awaits_traces
            if name in machines and (must or time.monotonic() < until):
                self._read_node(run, machines[name], len(machines))
        return with_true_gaps(
            [
                replace(self._nodes[name][1], machine=each, attempts=run.attempts_on.get(name, []))
                for name, each in machines.items()
            ]
        )

    def traces_stamp(self) -> object:
        """Changes whenever some node's traces do."""
        return {node.name: _tables_stamp(node) for node in self.folder.glob("traces/*/")}

    def is_collecting(self) -> bool:
        """Of a sweep that has ended. Its last collection writes the tables as Parquet too."""
        return any(self.folder.glob("traces/*/")) and not any(
            self.folder.glob("traces/*/*.parquet")
        )

    def _read_node(self, run: RunView, machine: Machine, nodes: int) -> None:
        traces = self.folder / "traces" / machine.name
        ends = [(each.requested, run.awaits_traces or each.ended) for each in run.periods]
        source = (_tables_stamp(traces), ends, nodes)
        if self._nodes.get(machine.name, (None,))[0] != source:
            view = view_node(traces, run, machine, nodes)
            self._nodes.pop(machine.name, None)
            self._nodes[machine.name] = (source, view)

    def _curve_file(self, attempt: Attempt) -> Path:
        return live.files_of(SweepFolder(self.folder), attempt) / live.CURVE


def stamp_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _tables_stamp(traces: Path) -> object:
    tables = (file for file in traces.glob("*") if file.suffix in (".csv", ".parquet"))
    return {table.name: stamp_of(table) for table in tables}
