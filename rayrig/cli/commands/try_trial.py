"""`rayrig try`."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Annotated

import typer

from rayrig.cli import options, output
from rayrig.cli.settings import WithSettings

app = typer.Typer()


@app.command("try", cls=WithSettings)
def try_one(
    grid: options.Grid,
    row: Annotated[
        int | None,
        typer.Option(metavar="N", help="The spreadsheet's row number.  [default: the first]"),
    ] = None,
    trainer: options.Trainer = None,
    command: options.Command = None,
    sheet: options.Sheet = None,
    sample: options.Sample = None,
    project: options.Project = None,
    requirements: options.Requirements = None,
    python: options.Python = None,
    env: options.Env = None,
    env_file: options.EnvFile = None,
    metric: options.Metric = None,
    capture: options.Capture = None,
    no_settings: options.NoSettings = False,
    as_json: options.Json = False,
) -> None:
    """Run one trial here, on the terminal, where breakpoint() works.

    It gets the working folder and the environment that a sweep would give it. No Ray is started,
    and no result is recorded.
    """
    from mltasks.plan import Trial
    from rayrig.sweeps.request import Request
    from rayrig.sweeps.try_trial import try_trial
    from rayrig_common.errors import InputError

    def announce(trial: Trial) -> None:
        output.stderr.print(f"Row {trial.row}: {_listed(trial.params)}", soft_wrap=True)

    request = Request.of(locals(), rows=None if row is None else str(row))
    try:
        with _output_on_standard_error() if as_json else nullcontext():
            tried = try_trial(request, announce)
    except InputError as error:
        raise InputError(str(error).replace("--rows ", "--row ")) from None
    trial, attempt = tried.trial, tried.attempt
    for notice in attempt.notices:
        output.notice(f"Row {trial.row}: {notice}")
    if attempt.error:
        output.error(f"Row {trial.row} failed: {attempt.error}")
    if as_json:
        metrics = {name: _finite(value) for name, value in attempt.metrics.items()}
        planned = {"trial": trial.id, "row": trial.row, "seed": trial.seed, "params": trial.params}
        ended = {"status": attempt.ending, "error": attempt.error, "metrics": metrics}
        output.print_json({**planned, **ended, "folder": str(tried.files)})
    else:
        lines = [] if attempt.error else [f"Metrics: {_listed(attempt.metrics) or 'none'}"]
        output.stdout.print("\n".join([*lines, f"Files:   {tried.files}"]), soft_wrap=True)
    raise typer.Exit(1 if attempt.error else 0)


def _listed(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def _output_on_standard_error() -> Iterator[None]:
    """The trial's, so that standard output is one JSON document."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
