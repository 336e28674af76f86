"""What `up`, `down` and `status` print."""

from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Group
from rich.table import Table
from rich.text import Text

from provision.converge.health import Health, RunningTrial, UnfetchedSweep
from provision.converge.outcome import Outcome
from rayrig.cli import output
from rayrig.cli.views.queue import queue_view
from rayrig_common.messages import counted, listing

MOST_DETAILS = 4
_GIB = 1 << 30
_FULL_DISK_BYTES = 1 << 20
_QUEUE_UNKNOWN = "Which sweeps run is not known, since the head does not answer."


def up_document(outcome: Outcome) -> dict[str, object]:
    nodes = [
        {"name": name, "alive": name not in outcome.failures, "error": outcome.failures.get(name)}
        for name in outcome.nodes
    ]
    return down_document(outcome) | {"nodes": nodes}


def down_document(outcome: Outcome) -> dict[str, object]:
    return {
        "changed": len(outcome.changes),
        "nodes": [{"name": name, "error": outcome.failures.get(name)} for name in outcome.nodes],
        "changes": [asdict(change) for change in outcome.changes],
        "seconds": {step: round(seconds, 3) for step, seconds in outcome.seconds.items()},
    }


def print_problems(outcome: Outcome) -> None:
    for notice in outcome.notices:
        output.notice(notice)
    for failure in dict.fromkeys(outcome.failures.values()):
        output.error(failure)


def print_changes(outcome: Outcome) -> None:
    """One line for each step, with the nodes that it changes."""
    nodes: dict[str, list[str]] = {}
    for change in outcome.changes:
        details = f" ({listing(change.details, MOST_DETAILS)})" if change.details else ""
        nodes.setdefault(change.step + details, []).append(change.node)
    for step, names in nodes.items():
        output.stdout.print(f"{', '.join(sorted(names))}: {step}", soft_wrap=True)


def status_document(nodes: Sequence[Health]) -> dict[str, object]:
    hidden = {"digest", "in_ray", "sweeps", "unfetched"}
    return {
        "nodes": [{k: v for k, v in asdict(node).items() if k not in hidden} for node in nodes],
        "sweeps": [asdict(sweep) for node in nodes for sweep in node.sweeps],
        "unfetched": [asdict(sweep) for node in nodes for sweep in node.unfetched],
    }


def status_view(nodes: Sequence[Health]) -> Group:
    headers = ("Node", "Role", "State", "Services", "Load", "Memory", "Running")
    table = Table(*headers, box=None, pad_edge=False)
    sweeps = [sweep for node in nodes for sweep in node.sweeps]
    trials = [trial for sweep in sweeps for trial in sweep.running]
    notes = []
    for node in nodes:
        running = [
            name for name, state in node.services.items() if state in ("running", "outdated")
        ]
        measured = node.memory_used is not None and node.memory_total is not None
        table.add_row(
            Text(node.name),
            node.role,
            _state(node),
            " ".join(running),
            f"{node.load:.1f}/{node.cpus}" if measured else "",
            f"{(node.memory_used or 0) / _GIB:.1f}/{(node.memory_total or 0) / _GIB:.0f} GiB"
            if measured
            else "",
            Text(listing((_trial(t) for t in trials if t.node == node.name), MOST_DETAILS)),
        )
        if node.unreachable:
            notes.append(Text(node.unreachable, "red"))
        elif node.faults:
            faults = listing(node.faults, MOST_DETAILS)
            notes.append(Text(f"{node.name}: {faults}. Run `rayrig up`.", "yellow"))
        if node.disk_free is not None and node.disk_free < _FULL_DISK_BYTES:
            notes.append(Text(f"The disk of {node.name} is full. Make room there.", "red"))
    waiting = [unfetched_view(sweep) for node in nodes for sweep in node.unfetched]
    is_head_silent = any(node.role == "head" and node.unreachable for node in nodes)
    queue = Text(_QUEUE_UNKNOWN, "yellow") if is_head_silent else queue_view(sweeps)
    return Group(table, *notes, Text(), queue, *waiting)


def unfetched_view(sweep: UnfetchedSweep) -> Text:
    lines = [f"Not fetched: {counted(sweep.results, 'result')} of {sweep.folder}"]
    if sweep.owner:
        lines.append(f"  They are {sweep.owner}'s, and stay there until that user fetches them.")
    elif sweep.into != sweep.folder:
        lines.append(
            "  That folder no longer holds it. If it was moved, run `rayrig report` on it."
        )
        lines.append(
            f"  Else they go to {sweep.into}" if sweep.into else f"  They lie in {sweep.held_in}"
        )
    if sweep.command:
        lines.append(f"  To fetch {'a copy' if sweep.owner else 'them'}: {sweep.command}")
    # Not wrapped, so that the command can be copied.
    return Text("\n".join(lines), "yellow", overflow="ignore", no_wrap=True)


def _trial(trial: RunningTrial) -> str:
    name = " ".join(filter(None, [trial.step, f"row {trial.row}" if trial.row else None]))
    return f"{name} ({trial.label}{trial.label and '; '}{trial.seconds:.0f} s)"


def _state(node: Health) -> Text:
    if node.unreachable:
        return Text("unreachable", "red")
    return Text("alive", "green") if node.alive else Text("not in Ray", "yellow")
