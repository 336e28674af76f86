"""The queue of sweeps, as `status`, `first` and `stop` print it."""

from collections.abc import Sequence
from dataclasses import asdict

from rich.table import Column, Table
from rich.text import Text

from provision.converge.health import RunningSweep
from rayrig.cli import output
from rayrig.owner import is_own


def local_status() -> tuple[dict[str, object], Table | Text]:
    """For --json, and for people."""
    from rayrig.backends.local import LocalBackend

    sweeps = LocalBackend().queue()
    if not sweeps:
        return {"sweeps": []}, Text("No sweep is running on this machine. For a cluster, add -i.")
    return {"sweeps": list(map(asdict, sweeps))}, queue_view(sweeps)


def queue_view(sweeps: Sequence[RunningSweep]) -> Table | Text:
    if not sweeps:
        return Text("No sweep is running.", "dim")
    whole = (Column(name, no_wrap=True) for name in ("#", "Sweep", "State", "Done"))
    folded = (Column(name, overflow="fold") for name in ("Owner", "Run folder"))
    table = Table(*whole, *folded, box=None, pad_edge=False)
    for sweep in sweeps:
        table.add_row(
            str(sweep.position or ""),
            sweep.id,
            _state(sweep),
            f"{sweep.done} of {sweep.total}" + f", {sweep.failed} failed" * bool(sweep.failed),
            Text("you" if sweep.owner_id and is_own(sweep.owner_id) else sweep.owner),
            Text(sweep.folder),
        )
    return table


def print_sweep(sweep: RunningSweep, what_it_does: str, *, as_json: bool) -> None:
    if as_json:
        output.print_json({"id": sweep.id, "folder": sweep.folder, "owner": sweep.owner})
    else:
        output.stdout.print(Text(f"The sweep of {sweep} {what_it_does}."), soft_wrap=True)


def _state(sweep: RunningSweep) -> Text:
    if sweep.is_stuck:
        return Text("stuck", "red")
    if sweep.running:
        return Text(f"{len(sweep.running)} running", "green")
    return Text("waiting", "yellow")
