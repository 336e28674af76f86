"""A sweep's nodes: the trials that each one ran, joined with its traces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mltasks.record import Attempt, Machine
from monitoring.series import Stretch, gaps, read_series
from rayrig.report.node_load import Lines, Load, summarise, thin
from rayrig.report.run_view import Run, end_of


@dataclass(frozen=True)
class NodeView:
    machine: Machine
    attempts: Sequence[Attempt]
    lines: Sequence[Lines]
    gaps: Sequence[Stretch]
    load: Load | None  # Once set-up was over.
    load_when_full: Load | None  # While a trial ran in every slot.

    @property
    def name(self) -> str:
        return self.machine.name


def view_nodes(folder: Path, run: Run) -> list[NodeView]:
    """Reads one node's traces at a time, and keeps only their summary."""
    names = [machine.name for machine in run.machines]
    # A node that never reached the scheduler still has traces worth showing.
    absent = sorted(path.name for path in folder.glob("traces/*/") if path.name not in names)
    machines = run.machines + [Machine(name, 0, 0, 0, 0) for name in absent]
    views = [_view(folder / "traces" / m.name, run, m, len(machines)) for m in machines]
    # Where no node has traces there were no monitors, so gaps mean nothing.
    return views if any(view.lines for view in views) else [replace(v, gaps=[]) for v in views]


def _view(traces: Path, run: Run, machine: Machine, nodes: int) -> NodeView:
    stretches = [(period.requested, period.ended) for period in run.periods]
    series = read_series(traces, stretches)
    attempts = run.attempts_on.get(machine.name, [])
    lines = thin(series, stretches, nodes)
    middles = series.index.to_numpy() + 0.5
    working = _overlaps(middles, [(period.scheduling, period.ended) for period in run.periods]) > 0
    busy_slots = _overlaps(middles, [(attempt.started, end_of(attempt)) for attempt in attempts])
    silences = [
        gap
        for period in run.periods
        if machine.name in (member.name for member in period.machines)
        for gap in gaps(series, (period.scheduling, period.ended))
        # While a sweep runs, its newest samples have yet to be fetched.
        if not (run.is_running and gap[1] >= run.periods[-1].ended)
    ]
    full = busy_slots >= max(machine.slots, 1)
    return NodeView(
        machine, attempts, lines, silences, summarise(series[working]), summarise(series[full])
    )


def _overlaps(times: np.ndarray, stretches: Sequence[Stretch]) -> np.ndarray:
    """How many of the stretches hold each time."""
    begun = np.searchsorted(sorted(start for start, _ in stretches), times)
    counts: np.ndarray = begun - np.searchsorted(sorted(end for _, end in stretches), times)
    return counts
