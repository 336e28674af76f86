"""The report of `rayrig record` and `rayrig traces`, which has traces but no trials."""

from pathlib import Path

from monitoring.series import coverage, gaps, read_series
from rayrig.formatting import natural_order
from rayrig.report.nodes import summarise, thin
from rayrig.report.page import TIMELINE_SCRIPTS, Page
from rayrig.trace_sources import sources_note


def write_recording(folder: Path) -> None:
    """Write `folder/report.html` from `traces/`."""
    traces = sorted(folder.glob("traces/*/"), key=lambda node: natural_order(node.name))
    stretches = coverage(traces)
    nodes, loads = [], {}
    for node in traces:
        series = read_series(node, stretches)
        loads[node.name] = summarise(series)
        nodes.append(
            {
                "name": node.name,
                "slots": 0,
                "lines": thin(series, stretches, len(traces)),
                "gaps": [gap for stretch in stretches for gap in gaps(series, stretch)],
            }
        )
    Page(
        "recording.html",
        (*TIMELINE_SCRIPTS, "recording"),
        {"nodes": nodes, "periods": [(start, start, end) for start, end in stretches]},
        title=folder.name,
        stretches=stretches,
        loads=loads,
        sources_note=sources_note(folder),
    ).write(folder / "report.html")
