"""What `sweep`, `flow`, `scale` and `attach` share: bringing a cluster up, and the exit status."""

from pathlib import Path

import typer

from provision.cluster import Cluster
from rayrig.cli.node_progress import node_progress
from rayrig.cli.options import sudo_password
from rayrig.cluster import BringUp, ensure_up
from rayrig.sweeps.following import Outcome


def bring_up_on_screen(ask_sudo_password: bool) -> BringUp:
    def bring_up(inventory: Path) -> Cluster:
        password = sudo_password(ask_sudo_password)
        with node_progress() as progress:
            return ensure_up(inventory, sudo_password=password, on_progress=progress)

    return bring_up


def exit_as(outcome: Outcome) -> None:
    # A flow counts steps, and one that is a sweep may have finished with failed trials.
    failed = any(attempt.ending == "failed" for attempt in outcome.record.latest().values())
    if outcome.ending and (failed or outcome.progress.failed or outcome.progress.pending):
        raise typer.Exit(1)
