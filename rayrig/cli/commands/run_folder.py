"""`rayrig attach`, `stop` and `report`, which work on a run folder."""

from pathlib import Path

import typer

from rayrig.cli import options
from rayrig_common.errors import InputError

app = typer.Typer()


@app.command()
def attach(folder: options.RunFolder, as_json: options.Json = False) -> None:
    """Follow a running sweep or flow until it ends, and fetch its results."""
    from rayrig.cli.views.progress import live_progress
    from rayrig.cli.views.summary import exit_as, summarise
    from rayrig.sweeps import follow
    from rayrig.sweeps.s3 import run_folder

    _refuse_study(folder)
    with run_folder(folder) as here, live_progress() as show:
        outcome = follow.attach(here, show)
    summarise(outcome, as_json=as_json)
    exit_as(outcome)


@app.command()
def stop(folder: options.RunFolder, as_json: options.Json = False) -> None:
    """End a running sweep or flow, and keep what has finished."""
    from rayrig.cli.views.summary import summarise
    from rayrig.sweeps import follow
    from rayrig.sweeps.s3 import run_folder

    _refuse_study(folder)
    with run_folder(folder) as here:
        outcome = follow.stop(here)
    summarise(outcome, as_json=as_json)


@app.command()
def report(
    folder: options.RunFolder, metric: options.Metric = None, as_json: options.Json = False
) -> None:
    """Fetch any new results, and rebuild a run folder's tables and report.

    With --metric, a finished sweep is ranked by that metric from now on. Nothing is run.
    """
    from rayrig.cli.views.summary import summarise, summarise_study
    from rayrig.scaling import outputs, study
    from rayrig.sweeps import follow
    from rayrig.sweeps.rerank import rerank
    from rayrig.sweeps.s3 import run_folder

    if study.is_study(folder):
        if metric is not None:
            raise InputError(
                f"{folder} is a scaling study, which times its runs and ranks no trials. Leave "
                f"--metric out, or name one of its runs: a folder in {folder}/runs."
            )
        summarise_study(folder.resolve(), outputs.write_outputs(folder), as_json=as_json)
        return
    with run_folder(folder) as here:
        outcome = follow.report(here) if metric is None else rerank(here, metric)
    summarise(outcome, as_json=as_json)
    if outcome.ending in (follow.LOST, "broken"):
        raise typer.Exit(1)


def _refuse_study(folder: Path) -> None:
    from rayrig.scaling.study import is_study

    if is_study(folder):
        raise InputError(
            f"{folder} is a scaling study, which runs only as long as `rayrig scale` does. Ctrl-C "
            "ends that, and running it again resumes it. "
            f"For one of the study's runs, name a folder in {folder}/runs."
        )
