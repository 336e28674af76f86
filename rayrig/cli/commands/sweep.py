"""`sweep`, and the commands that work on its run folder."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from rayrig.cli import options, plan_options
from rayrig.cli.commands.cluster import AskSudoPassword, sudo_password

if TYPE_CHECKING:
    from provision.cluster import Cluster
    from rayrig.sweeps.following import Outcome

app = typer.Typer()


@app.command()
def sweep(
    grid: plan_options.Grid,
    inventory: options.OptionalInventory = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder.  [default: runs/GRID]")
    ] = None,
    trainer: plan_options.TrainerOption = None,
    command: plan_options.Command = None,
    sheet: plan_options.Sheet = None,
    rows: plan_options.Rows = None,
    sample: plan_options.Sample = None,
    slots: plan_options.Slots = None,
    metric: plan_options.Metric = None,
    timeout: plan_options.Timeout = None,
    deadline: Annotated[
        str | None, Option(metavar="WHEN", help="Have all results home by then: 18:30, 2h.")
    ] = None,
    retries: Annotated[
        int, Option(metavar="N", help="How often to rerun a trial that loses its node.")
    ] = 3,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run the failed trials again.")
    ] = False,
    order: Annotated[
        Literal["longest", "waves"], Option(help="Longest first, or in the sheet's order in waves.")
    ] = "longest",
    asha: Annotated[bool, Option("--asha", help="Stop poor trials early.")] = False,
    search: Annotated[
        int | None, Option(metavar="N", help="Run only N trials, chosen one by one by Optuna.")
    ] = None,
    detach: Annotated[bool, Option("--detach", help="Start the sweep and leave.")] = False,
    down: Annotated[
        bool, Option("--down", help="Take the cluster down once the results are home.")
    ] = False,
    ask_sudo_password: AskSudoPassword = False,
    as_json: options.Json = False,
) -> None:
    """Train every row of a sheet, on this machine or on a cluster.

    GRID may also be a run folder, to resume it with the files that it has kept.
    """
    from mltasks.planning import PlanOptions
    from rayrig.cli.sweep_display import live_progress, summarise
    from rayrig.sweeps.request import Request, carry_out

    request = Request(
        grid=grid,
        inventory=inventory,
        out=out,
        planning=PlanOptions(
            trainer=trainer, command=command, sheet=sheet, rows=rows, sample=sample
        ),
        slots=slots,
        metric=metric,
        timeout=timeout,
        deadline=deadline,
        retries=retries,
        retry_failed=retry_failed,
        order=order,
        asha=asha,
        search=search,
        detach=detach,
        down=down,
    )
    with live_progress() as show:
        outcome = carry_out(request, partial(bring_up, ask_sudo_password=ask_sudo_password), show)
    summarise(outcome, as_json=as_json)
    exit_as(outcome)


@app.command()
def attach(folder: options.RunFolder, as_json: options.Json = False) -> None:
    """Follow a running sweep to its end, fetching what is new."""
    from rayrig.cli.sweep_display import live_progress, summarise
    from rayrig.sweeps import following
    from rayrig.sweeps.mirroring import run_folder

    with run_folder(folder) as here, live_progress() as show:
        outcome = following.attach(here, show)
    summarise(outcome, as_json=as_json)
    exit_as(outcome)


@app.command()
def stop(folder: options.RunFolder, as_json: options.Json = False) -> None:
    """End a running sweep, and keep what has finished."""
    from rayrig.cli.sweep_display import summarise
    from rayrig.sweeps import following
    from rayrig.sweeps.mirroring import run_folder

    with run_folder(folder) as here:
        outcome = following.stop(here)
    summarise(outcome, as_json=as_json)


@app.command()
def report(folder: options.RunFolder, as_json: options.Json = False) -> None:
    """Rebuild a run folder's results and report from its journal."""
    from rayrig.cli import study_display, sweep_display
    from rayrig.scaling import outputs, study
    from rayrig.sweeps import following
    from rayrig.sweeps.mirroring import run_folder

    if study.is_study(folder):
        study_display.summarise(folder.resolve(), outputs.write_outputs(folder), as_json=as_json)
        return
    with run_folder(folder) as here:
        outcome = following.report(here)
    sweep_display.summarise(outcome, as_json=as_json)


def bring_up(inventory: Path, *, ask_sudo_password: bool) -> "Cluster":
    from rayrig.cli.node_progress import node_progress
    from rayrig.cluster import ensure_up

    password = sudo_password(ask_sudo_password)
    with node_progress() as progress:
        return ensure_up(inventory, sudo_password=password, progress=progress)


def exit_as(outcome: "Outcome") -> None:
    # A flow counts steps, and one that is a sweep may have finished with failed trials.
    failed = any(attempt.ending == "failed" for attempt in outcome.record.latest().values())
    if outcome.ending and (failed or outcome.progress.failed or outcome.progress.pending):
        raise typer.Exit(1)
