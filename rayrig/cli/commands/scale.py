"""`rayrig scale`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rayrig.cli import options
from rayrig.cli.settings import WithSettings

app = typer.Typer()


@app.command(cls=WithSettings)
def scale(
    grid: options.Grid,
    workers: Annotated[
        str, Option(metavar="1,2,4", help="The sizes to time: nodes with -i, or else slots.")
    ],
    inventory: options.OptionalBackend = None,
    weak: Annotated[
        bool, Option("--weak", help="Weak scaling: run one copy of the grid for each worker.")
    ] = False,
    repeats: Annotated[int, Option(metavar="N", help="Runs at each size.")] = 3,
    order: Annotated[
        str,
        Option(
            metavar="longest,waves",
            help="The order of trials, as in `sweep`. Give both to compare them.",
        ),
    ] = "longest",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The study's folder.  [default: runs/GRID-scaling]")
    ] = None,
    trainer: options.Trainer = None,
    command: options.Command = None,
    sheet: options.Sheet = None,
    rows: options.Rows = None,
    sample: options.Sample = None,
    project: options.Project = None,
    requirements: options.Requirements = None,
    python: options.Python = None,
    env: options.Env = None,
    env_file: options.EnvFile = None,
    slots: options.Slots = None,
    metric: options.Metric = None,
    capture: options.Capture = None,
    timeout: options.Timeout = None,
    keep: options.Keep = None,
    reuse_process: options.ReuseProcess = False,
    keep_results: options.KeepResults = False,
    down: options.Down = False,
    ask_sudo_password: options.AskSudoPassword = False,
    no_settings: options.NoSettings = False,
    as_json: options.Json = False,
) -> None:
    """Time a grid on more and more workers, and report the speed-up."""
    from rayrig.cli.prompts import ask_on_terminal
    from rayrig.cli.views.progress import bring_up_on_screen, live_progress
    from rayrig.cli.views.summary import summarise_study
    from rayrig.scaling.request import StudyRequest
    from rayrig.scaling.run import run_study

    request = StudyRequest.of({**locals(), "ask": ask_on_terminal()})
    with live_progress() as show:
        folder, results = run_study(request, bring_up_on_screen(ask_sudo_password), show)
    summarise_study(folder, results, as_json=as_json)
    if not results.is_complete:
        raise typer.Exit(1)
