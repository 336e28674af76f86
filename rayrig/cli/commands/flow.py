"""`flow`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rayrig.cli import options, plan_options
from rayrig.cli.commands.cluster import AskSudoPassword
from rayrig.cli.commands.sweep import bring_up, exit_as

app = typer.Typer()


@app.command()
def flow(
    file: Annotated[Path, typer.Argument(metavar="FLOW.yml", help="The list of steps.")],
    inventory: options.OptionalInventory = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder.  [default: runs/FLOW]")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="STEP.NAME=VALUE", help="Another value for one of a step's params."
        ),
    ] = None,
    slots: plan_options.Slots = None,
    timeout: plan_options.Timeout = None,
    detach: Annotated[bool, Option("--detach", help="Start the flow and leave.")] = False,
    ask_sudo_password: AskSudoPassword = False,
    as_json: options.Json = False,
) -> None:
    """Run steps that need each other's outputs, on this machine or on a cluster.

    A step that has finished is skipped until its code or its inputs change.
    """
    from mltasks.flows.settings import parse_settings
    from rayrig.cli.sweep_display import live_progress, summarise
    from rayrig.flows.request import carry_out
    from rayrig.sweeps.request import Request

    request = Request(file, inventory, out, slots=slots, timeout=timeout, detach=detach)
    ready = partial(bring_up, ask_sudo_password=ask_sudo_password)
    with live_progress() as show:
        outcome = carry_out(request, parse_settings(settings or []), ready, show)
    summarise(outcome, as_json=as_json)
    exit_as(outcome)
