"""`rayrig scale`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rayrig.cli import options, plan_options, run_options

app = typer.Typer()


@app.command()
def scale(
    grid: plan_options.Grid,
    workers: Annotated[
        str, Option(metavar="1,2,4", help="The sizes: nodes with -i, and slots without.")
    ],
    inventory: options.OptionalPlace = None,
    weak: Annotated[
        bool, Option("--weak", help="Run the grid once for each worker, not once in all.")
    ] = False,
    repeats: Annotated[int, Option(metavar="N", help="Runs at each size.")] = 3,
    order: Annotated[
        str, Option(metavar="longest,waves", help="The scheduling policy, or two to compare.")
    ] = "longest",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The study's folder.  [default: runs/GRID-scaling]")
    ] = None,
    trainer: plan_options.Trainer = None,
    command: plan_options.Command = None,
    sheet: plan_options.Sheet = None,
    rows: plan_options.Rows = None,
    sample: plan_options.Sample = None,
    slots: run_options.Slots = None,
    metric: run_options.Metric = None,
    timeout: run_options.Timeout = None,
    keep: run_options.Keep = None,
    reuse_process: run_options.ReuseProcess = False,
    keep_results: run_options.KeepResults = False,
    down: run_options.Down = False,
    ask_sudo_password: options.AskSudoPassword = False,
    as_json: options.Json = False,
) -> None:
    """Time a grid on more and more workers, and report the speed-up."""
    from rayrig.cli.asking import ask_on_terminal
    from rayrig.cli.launching import bring_up_on_screen
    from rayrig.cli.study_display import summarise
    from rayrig.cli.sweep_display import live_progress
    from rayrig.scaling.request import StudyRequest
    from rayrig.scaling.running import run_study

    request = StudyRequest.of({**locals(), "ask": ask_on_terminal()})
    with live_progress() as show:
        folder, results = run_study(request, bring_up_on_screen(ask_sudo_password), show)
    summarise(folder, results, as_json=as_json)
    if not results.is_complete:
        raise typer.Exit(1)
