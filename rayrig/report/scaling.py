"""The report of a scaling study."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rayrig.report.nodes import kinds_of_machine
from rayrig.report.page import Page
from rayrig.scaling.results import Results, Size
from rayrig.scaling.timing import PHASES, Phase, PhaseSpan

_MOST_LANES, _MOST_SPANS = 32, 400  # Lanes in one timeline, and spans in one lane.


def write_scaling(folder: Path, results: Results) -> None:
    study = results.study
    data = {
        "unit": "nodes" if study.on_nodes else "slots",
        "workers": study.workers,
        "orders": study.orders,
        "weak": study.weak,
        "phases": PHASES,
        "sizes": [_size(results, size) for size in results.sizes],
    }
    largest = max(results.sizes, key=lambda size: size.workers, default=None)
    Page(
        "scaling.html",
        ("scaling",),
        data,
        title=study.grid,
        study=study,
        results=results,
        largest=largest,
        phases=PHASES,
        hardware=kinds_of_machine(largest.typical.timing.machines if largest else []),
    ).write(folder / "report.html")


def _size(results: Results, size: Size) -> dict[str, Any]:
    lanes = size.typical.timing.lanes
    shown = lanes[:: math.ceil(len(lanes) / _MOST_LANES)]
    label = results.study.label(size.workers, size.order)
    return {
        "workers": size.workers,
        "order": size.order,
        "label": label if shown == lanes else f"{label}: {len(shown)} of {len(lanes)} slots",
        "seconds": [run.timing.seconds for run in size.runs],
        "speedups": [speedup for speedup in map(results.speedup, size.runs) if speedup],
        "totalSeconds": [run.timing.total_seconds for run in size.runs],
        "totalSpeedups": [speedup for speedup in map(results.total_speedup, size.runs) if speedup],
        "lanes": [
            {
                "name": f"{lane.node if results.study.on_nodes else ''} slot {lane.slot}".strip(),
                "spans": [(phase, round(seconds, 5)) for phase, seconds in _thinned(lane.spans)],
            }
            for lane in shown
        ],
    }


def _thinned(spans: Sequence[PhaseSpan]) -> Iterator[PhaseSpan]:
    """If there are too many spans to draw, merge neighbours, keeping each phase's total."""
    step = 1 if len(spans) <= _MOST_SPANS else math.ceil(len(spans) * len(PHASES) / _MOST_SPANS)
    for first in range(0, len(spans), step):
        totals: dict[Phase, float] = defaultdict(float)
        for phase, seconds in spans[first : first + step]:
            totals[phase] += seconds
        yield from map(PhaseSpan._make, totals.items())
