"""`rayrig flow`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rayrig.cli import options
from rayrig.cli.settings import WithSettings

app = typer.Typer()


@app.command(cls=WithSettings)
def flow(
    file: Annotated[Path, typer.Argument(metavar="FLOW.yml", help="The list of steps.")],
    inventory: options.OptionalBackend = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder.  [default: runs/FLOW]")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="STEP.NAME=VALUE", help="Override one of a step's params."),
    ] = None,
    project: options.Project = None,
    requirements: options.Requirements = None,
    python: options.Python = None,
    env: options.Env = None,
    env_file: options.EnvFile = None,
    slots: options.Slots = None,
    timeout: options.Timeout = None,
    deadline: options.Deadline = None,
    retries: options.Retries = 3,
    max_fails: options.MaxFails = None,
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
    """Run steps that need each other's outputs, here or on a cluster.

    A step that has finished is skipped until its code or its inputs change.
    """
    from mltasks.flows.settings import parse_settings
    from rayrig.cli.prompts import ask_on_terminal
    from rayrig.cli.views.progress import bring_up_on_screen, live_progress
    from rayrig.cli.views.summary import exit_as, summarise
    from rayrig.sweeps.launch import run_flow
    from rayrig.sweeps.request import Request

    request = Request.of(locals(), grid=file, ask=ask_on_terminal())
    params = parse_settings(settings or [])
    with live_progress() as show:
        result = run_flow(request, params, bring_up_on_screen(ask_sudo_password), show)
    summarise(result, as_json=as_json)
    exit_as(result)
