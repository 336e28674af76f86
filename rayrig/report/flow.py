"""The report of a flow."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

from mltasks.engine.folder import SweepFolder
from mltasks.engine.steps.state import StepState
from mltasks.record import Record
from mltasks.results.labels import Descriptions
from rayrig.flows.table import row_of
from rayrig.report.efficiency import length
from rayrig.report.nodes import timeline_data
from rayrig.report.page import TIMELINE_SCRIPTS, Page
from rayrig.report.run_files import RunFiles
from rayrig.report.run_view import RunView
from rayrig.report.trial_files import read_log_tail
from rayrig.trace_sources import sources_note

_LOG_BYTES = 3_000
_PICTURES, _PICTURE_BYTES = 4, 2 << 20
_PICTURE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".svg": "svg+xml"}


def write_flow_report(folder: Path, record: Record, steps: Sequence[StepState]) -> None:
    """Write `folder/report.html` from the record, `steps/`, `trials/` and `traces/`."""
    flow_page(RunFiles(folder), RunView.of(record), steps).write(folder / "report.html")


def flow_page(files: RunFiles, run: RunView, steps: Sequence[StepState]) -> Page:
    folder, rows = files.folder, list(map(row_of, steps))
    swept = [trial for state in steps if state.step.grid for trial in state.trials]
    descriptions = Descriptions(swept, [state.step for state in steps])
    data = {
        "steps": [state.step.name for state in steps],
        "attempts": list(_attempts(run, steps, descriptions)),
        **timeline_data(run, files.nodes(run)),
    }
    return Page(
        "flow.html",
        (*TIMELINE_SCRIPTS, "flow"),
        data,
        live_scripts=("live",),
        title=PurePath(run.source.path).name,
        run=run,
        descriptions=descriptions,
        sources_note=sources_note(folder),
        steps=list(zip(steps, rows, strict=True)),
        statuses=Counter(row.status for row in rows),
        pictures=list(_pictures(folder, steps)),
        logs={
            each.step.name: read_log_tail(SweepFolder(folder), each.results[trial.id], _LOG_BYTES)
            for each in steps
            for trial in each.failures[:1]
        },
    )


def _attempts(
    run: RunView, steps: Sequence[StepState], descriptions: Descriptions
) -> Iterator[dict[str, Any]]:
    trials = {
        trial.id: (index, descriptions.with_row(trial) if state.step.grid else trial.part)
        for index, state in enumerate(steps)
        for trial in state.trials
    }
    for attempt in (attempt for period in run.periods for attempt in period.attempts):
        step, part = trials[attempt.trial]
        yield {
            "step": step,
            "part": part,
            "number": attempt.number,
            "node": attempt.node,
            "slot": attempt.slot,
            "started": round(attempt.started, 3),
            "seconds": round(length(attempt), 3),
            "startup": round(attempt.startup_seconds, 3),
            "ending": attempt.ending or "running",
        }


def _pictures(folder: Path, steps: Sequence[StepState]) -> Iterator[tuple[str, str]]:
    """The first few pictures among the final steps' outputs, each as its path and a data URL."""
    needed = {name for state in steps for name in state.step.after}
    last = [folder / "steps" / each.step.name for each in steps if each.step.name not in needed]
    files = (file for outputs in last for file in sorted(outputs.glob("*")) if file.is_file())
    shown = [
        file
        for file in files
        if file.suffix.lower() in _PICTURE_TYPES and file.stat().st_size <= _PICTURE_BYTES
    ]
    for file in shown[:_PICTURES]:
        kind, content = _PICTURE_TYPES[file.suffix.lower()], base64.b64encode(file.read_bytes())
        yield str(file.relative_to(folder)), f"data:image/{kind};base64,{content.decode()}"
