"""`rayrig sweep`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from rayrig.cli import options, plan_options, run_options

app = typer.Typer()


@app.command()
def sweep(
    grid: plan_options.Grid,
    inventory: options.OptionalPlace = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder.  [default: runs/GRID]")
    ] = None,
    trainer: plan_options.Trainer = None,
    command: plan_options.Command = None,
    sheet: plan_options.Sheet = None,
    rows: plan_options.Rows = None,
    sample: plan_options.Sample = None,
    slots: run_options.Slots = None,
    metric: run_options.Metric = None,
    timeout: run_options.Timeout = None,
    deadline: run_options.Deadline = None,
    retries: run_options.Retries = 3,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run the failed trials again.")
    ] = False,
    order: Annotated[
        Literal["longest", "waves"], Option(help="Longest first, or in the grid's order in waves.")
    ] = "longest",
    asha: Annotated[bool, Option("--asha", help="Stop poor trials early.")] = False,
    search: Annotated[
        int | None, Option(metavar="N", help="Run only N trials, chosen one by one by Optuna.")
    ] = None,
    keep: run_options.Keep = None,
    reuse_process: run_options.ReuseProcess = False,
    keep_results: run_options.KeepResults = False,
    detach: run_options.Detach = False,
    down: run_options.Down = False,
    ask_sudo_password: options.AskSudoPassword = False,
    as_json: options.Json = False,
) -> None:
    """Train every row of a grid, here or on a cluster.

    GRID may also be a run folder, to resume it with the files that it has kept.
    """
    from rayrig.cli.asking import ask_on_terminal
    from rayrig.cli.launching import bring_up_on_screen, exit_as
    from rayrig.cli.sweep_display import live_progress, summarise
    from rayrig.sweeps.request import Request
    from rayrig.sweeps.running import run_sweep

    request = Request.of(locals(), ask=ask_on_terminal())
    with live_progress() as show:
        outcome = run_sweep(request, bring_up_on_screen(ask_sudo_password), show)
    summarise(outcome, as_json=as_json)
    exit_as(outcome)
