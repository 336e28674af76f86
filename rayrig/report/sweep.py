"""The report of a sweep, with its short sections. The longer ones have modules of their own."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from mltasks.record import Record
from mltasks.results.ranking import Spread
from mltasks.results.summary import summaries_of
from provision.cloud.leases import read_leases
from rayrig.formatting import setting
from rayrig.report.cloud_usage import cloud_usage
from rayrig.report.cost import cost_view
from rayrig.report.efficiency import PHASES, efficiency, length
from rayrig.report.failures import failures
from rayrig.report.findings import find
from rayrig.report.nodes import kinds_of_machine, timeline_data
from rayrig.report.page import TIMELINE_SCRIPTS, Page, without_collecting_garbage
from rayrig.report.page_data import trials_payload
from rayrig.report.run_files import RunFiles
from rayrig.report.run_view import RunView
from rayrig.report.second_goals import second_goals
from rayrig.report.winner import find_winner
from rayrig.trace_sources import sources_note

_SCRIPTS = (
    *TIMELINE_SCRIPTS,
    *("data", "scales", "leaders", "bands", "curves", "details"),
    *("columns", "filter", "leaderboard"),
    *("outcomes", "importance", "parameter_effects", "heat_map", "parallel", "trade_off"),
    *("system_grid", "cloud_usage", "sweep"),
)
_SHORT_SECONDS = 10  # In which atop takes two samples.
HEADINGS = {
    "seconds": "Seconds",
    "throughput": "Items a second",
    "cpu_seconds": "CPU seconds",
    "peak_memory_mb": "Peak memory, MB",
}


@without_collecting_garbage()
def write_report(folder: Path, record: Record) -> None:
    """Write `folder/report.html` from the record, `trials/` and `traces/`."""
    run = RunView.of(record, read_leases(folder))
    sweep_page(RunFiles(folder), record, run).write(folder / "report.html")


def sweep_page(files: RunFiles, record: Record, run: RunView) -> Page:
    folder, nodes = files.folder, files.nodes(run)
    winner, cloud = find_winner(run), cloud_usage(run)
    settings = settings_of(record)
    data = {
        "goal": run.goal,
        "leaders": winner.bars if winner else [],
        "second_goals": second_goals(run, record.second_goal),
        "settings": settings,
        **timeline_data(run, nodes),
        "rented": cloud.steps if cloud else [],
        **trials_payload(files, run),
    }
    workers = [node for node in nodes if node.machine.slots]
    return Page(
        "sweep.html",
        _SCRIPTS,
        data,
        has_charts=_is_worth_charts(folder, run, data),
        live_scripts=("live", "live_trial"),
        title=PurePath(record.plan.source.path).name,
        run=run,
        plan=record.plan,
        statuses=Counter(view.status for view in run.trials),
        winner=winner,
        incomplete=sum(bool(each.incomplete) for each in run.ranking),
        settings=settings,
        headings=HEADINGS,
        findings=find(run, nodes),
        untraced=[node.name for node in workers if not node.lines],
        sources_note=sources_note(folder),
        phases=PHASES,
        overall=efficiency(run),
        efficiencies=[efficiency(run, node) for node in workers],
        cost=cost_view(run),
        cloud=cloud,
        failures=failures(files, run),
        hardware=kinds_of_machine(run.machines),
        hashes=hashes(folder, run),
    )


def _is_worth_charts(folder: Path, run: RunView, data: Mapping[str, Any]) -> bool:
    """Not for one short attempt without a curve, of which every chart would be a single bar."""
    attempts = [attempt for period in run.periods for attempt in period.attempts]
    if len(attempts) > 1 or len(data["leaders"]) > 1 or data["settings"] or data["rented"]:
        return True
    is_long = any(length(attempt) > _SHORT_SECONDS for attempt in attempts)
    return is_long or any(folder.glob("trials/*/curve.csv"))


@dataclass(frozen=True)
class SystemGridRow:
    label: str
    runs: int
    figures: Mapping[str, Spread | None]


def settings_of(record: Record) -> Sequence[SystemGridRow]:
    """The rows that each had the whole cluster, labelled by the values in which they differ."""
    summaries = summaries_of(record)
    names = dict.fromkeys(name for summary in summaries for name in summary.params)
    varied = [name for name in names if len({repr(s.params.get(name)) for s in summaries}) > 1]
    return [
        SystemGridRow(
            ", ".join(f"{name} {setting(s.params.get(name))}" for name in varied) or f"Row {s.row}",
            s.runs,
            s.figures,
        )
        for s in summaries
    ]


def hashes(folder: Path, run: RunView) -> Mapping[str, str]:
    """Of the inputs. Taken from the run folder, since the user's own files may have changed."""
    found = {}
    grid = folder / "input" / PurePath(run.source.path).name
    if grid.is_file():
        found["Grid's SHA-256"] = hashlib.sha256(grid.read_bytes()).hexdigest()
    datasets = {
        f"{PurePath(str(trial.params.get('dataset'))).name} {PurePath(trial.data).stem}"
        for trial in (view.trial for view in run.trials)
        if trial.data  # A prepared dataset's file name is the hash of its content.
    }
    if datasets:
        found["Datasets, as read"] = ", ".join(sorted(datasets))
    names = " ".join(sorted(view.trial.id for view in run.trials))
    return found | {"Fingerprint": hashlib.sha256(names.encode()).hexdigest()[:24]}
