"""`rayrig plan` and `sweep`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from rayrig.cli import options, output
from rayrig.cli.options import Command, Grid, Json, Rows, Sample, Sheet, Trainer
from rayrig.cli.settings import WithSettings

app = typer.Typer()


@app.command(cls=WithSettings)
def plan(
    grid: Grid,
    trainer: Trainer = None,
    command: Command = None,
    sheet: Sheet = None,
    rows: Rows = None,
    sample: Sample = None,
    project: options.Project = None,
    requirements: options.Requirements = None,
    python: options.Python = None,
    env_file: options.EnvFile = None,
    asha: options.Asha = False,
    search: options.Search = None,
    no_settings: options.NoSettings = False,
    as_json: Json = False,
) -> None:
    """Show how a grid is read, and train nothing."""
    from rayrig.cli.views.plan import shipment, show_plan
    from rayrig.environments.locking import Locks
    from rayrig.sweeps.request import Request, plan_grid

    planned = plan_grid(Request.of(locals()))
    Locks(planned, None).check(is_local=False)
    for notice in planned.notices:
        output.notice(notice)
    if as_json:
        trials = [
            {"trial": trial.id, "row": trial.row, "seed": trial.seed, "params": trial.params}
            for trial in planned.trials
        ]
        output.print_json({"trials": trials, **shipment(planned)})
    else:
        show_plan(planned)


@app.command(cls=WithSettings)
def sweep(
    grid: options.Grid,
    inventory: options.OptionalBackend = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder.  [default: runs/GRID]")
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
    deadline: options.Deadline = None,
    retries: options.Retries = 3,
    max_fails: options.MaxFails = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run the failed trials again.")
    ] = False,
    retry_cancelled: Annotated[
        bool, Option("--retry-cancelled", help="Run the cancelled trials again.")
    ] = False,
    order: Annotated[
        Literal["longest", "waves"],
        Option(
            help="longest: start long trials first. waves: in the grid's order, in batches that "
            "each wait for the one before."
        ),
    ] = "longest",
    asha: options.Asha = False,
    search: options.Search = None,
    keep: options.Keep = None,
    reuse_process: options.ReuseProcess = False,
    keep_results: options.KeepResults = False,
    notify: options.Notify = None,
    first: options.First = False,
    detach: options.Detach = False,
    down: options.Down = False,
    ask_sudo_password: options.AskSudoPassword = False,
    no_settings: options.NoSettings = False,
    as_json: options.Json = False,
) -> None:
    """Train every row of a grid, here or on a cluster.

    GRID may also be a run folder, to resume its sweep with the grid and code stored there. If the
    sweep is still running, it takes up an edited grid, and unchanged trials run on.

    An artifact of `rayrig export`, or a run folder with another --out, is trained afresh, and its
    results are compared with the original's.
    """
    from rayrig.cli.prompts import ask_on_terminal
    from rayrig.cli.views.progress import bring_up_on_screen, live_progress
    from rayrig.cli.views.summary import exit_as, summarise
    from rayrig.sweeps.launch import run_sweep
    from rayrig.sweeps.request import Request

    request = Request.of(locals(), ask=ask_on_terminal())
    with live_progress() as show:
        result = run_sweep(request, bring_up_on_screen(ask_sudo_password), show)
    summarise(result, as_json=as_json)
    exit_as(result)
