"""The report of a sweep."""

from collections import Counter
from pathlib import Path, PurePath

from mltasks.record import Record
from provision.cloud.leases import read_leases
from rayrig.report.cloud_usage import cloud_usage
from rayrig.report.efficiency import PHASES, efficiency
from rayrig.report.failures import failures
from rayrig.report.findings import find
from rayrig.report.nodes import view_nodes
from rayrig.report.page import TIMELINE_SCRIPTS, write_page
from rayrig.report.page_data import trials_payload
from rayrig.report.parameter_effects import effects
from rayrig.report.provenance import hashes, kinds_of_machine
from rayrig.report.run_view import Run
from rayrig.report.system_grid import HEADINGS, settings_of
from rayrig.report.winner import find_winner

_SCRIPTS = (
    *TIMELINE_SCRIPTS,
    *("data", "curves", "details", "leaderboard"),
    *("parameter_effects", "system_grid", "cloud_usage", "sweep"),
)


def write_report(folder: Path, record: Record) -> None:
    """Write `folder/report.html` from the record, `trials/` and `traces/`."""
    run = Run.of(record, read_leases(folder))
    nodes = view_nodes(folder, run)
    winner, rental = find_winner(run), cloud_usage(run)
    settings = settings_of(record)
    data = {
        "goal": run.goal,
        "podium": winner.bars if winner else [],
        "effects": effects(run),
        "settings": settings,
        "periods": [(period.requested, period.scheduling, period.ended) for period in run.periods],
        "nodes": [
            {"name": n.name, "slots": n.machine.slots, "lines": n.lines, "gaps": n.gaps}
            for n in nodes
        ],
        "rented": rental.steps if rental else [],
        **trials_payload(folder, run),
    }
    workers = [node for node in nodes if node.machine.slots]
    write_page(
        folder / "report.html",
        "sweep.html",
        _SCRIPTS,
        data,
        title=PurePath(record.plan.source.path).name,
        run=run,
        plan=record.plan,
        statuses=Counter(entry.status for entry in run.entries),
        winner=winner,
        has_repeats=any(entry.spread for entry in run.ranked),
        incomplete=sum(bool(ranked.incomplete) for ranked, _ in run.combinations),
        settings=settings,
        headings=HEADINGS,
        findings=find(run, nodes),
        untraced=[node.name for node in workers if not node.lines],
        traced_by_ray=sorted(table.parent.name for table in folder.glob("traces/*/ray.csv")),
        phases=PHASES,
        overall=efficiency(run),
        efficiencies=[efficiency(run, node) for node in workers],
        rental=rental,
        failures=failures(run),
        hardware=kinds_of_machine(run.machines),
        hashes=hashes(folder, run),
    )
