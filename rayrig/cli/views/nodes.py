"""What `nodes` and `check` print."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import TYPE_CHECKING

from rich.table import Table

from provision.node import Inventory, Node
from rayrig.cli.output import stdout
from rayrig_common.messages import counted

if TYPE_CHECKING:
    from provision.preflight import Preflight

GB = 10**9


def print_nodes(inventory: Inventory, rows: Sequence[Mapping[str, object]]) -> None:
    names = ", ".join(map(str, inventory.sources or [inventory.path]))
    title = f"{names}: {inventory.kind}, {counted(len(rows), 'node')}"
    if inventory.expires:
        title += f", reserved until {inventory.expires.astimezone():%Y-%m-%d %H:%M %Z}"
    stdout.print(title, soft_wrap=True)
    _print_table(rows)


def print_preflight(inventory: Inventory, preflight: "Preflight") -> None:
    _print_table([_preflight_row(node, preflight) for node in inventory.nodes])
    stdout.print()
    alike = defaultdict(list)
    for finding in sorted(preflight.findings, key=lambda finding: not finding.fatal):
        alike[finding.fatal, finding.check, finding.message].append(finding.node)
    for (fatal, check, message), names in alike.items():
        label = f"{'problem' if fatal else 'warning'}, {check}:"
        stdout.print(label, style="red" if fatal else "yellow", end=" ")
        who = "" if message.startswith(names[0]) else f"{', '.join(names)}: "
        stdout.print(who + message, soft_wrap=True)
    if preflight.passed:
        stdout.print(f"{counted(len(inventory.nodes), 'node')} ready for `rayrig up`.")


def preflight_document(inventory: Inventory, preflight: "Preflight") -> dict[str, object]:
    def describe(name: str) -> dict[str, object]:
        if (facts := preflight.facts.get(name)) is None:
            return {"name": name}
        values = {each.name: getattr(facts, each.name) for each in fields(facts) if each.repr}
        values["busy_ports"] = sorted(facts.busy_ports)
        return {"name": name, "address": preflight.addresses[name], **values}

    return {
        "passed": preflight.passed,
        "nodes": [describe(node.name) for node in inventory.nodes],
        "findings": [asdict(finding) for finding in preflight.findings],
    }


def _preflight_row(node: Node, preflight: "Preflight") -> dict[str, object]:
    failed = {finding.check for finding in preflight.findings if finding.node == node.name}
    row: dict[str, object] = {"node": node.name, "login": "failed" if "login" in failed else "ok"}
    if (facts := preflight.facts.get(node.name)) is None:
        return row
    return row | {
        "sudo": facts.sudo,
        "system": facts.system,
        "cores": facts.cores,
        "memory": f"{facts.memory / GB:.0f} GB",
        "free disk": f"{facts.free_disk / GB:.0f} GB",
        "clock": f"{facts.clock_skew:+.1f} s",
        "ports": "busy" if "ports" in failed else "free",
        "GPUs": str(len(facts.gpus)),
        "address": preflight.addresses[node.name],
        "peers": "failed" if "network" in failed else "ok",
    }


def _print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """Without its empty columns, and never cut to the screen: half a host's name is of no use."""
    columns = [key for key in max(rows, key=len) if any(row.get(key) for row in rows)]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(str(row.get(key) or "") for key in columns))
    table.width = stdout.measure(table, options=stdout.options.update_width(10_000)).maximum
    stdout.print(table, crop=False)
