"""`rayrig attach`, `stop` and `report`, which work on a run folder."""

import typer

from rayrig.cli import options

app = typer.Typer()


@app.command()
def attach(folder: options.RunFolder, as_json: options.Json = False) -> None:
    """Follow a running sweep to its end, fetching what is new."""
    from rayrig.cli.launching import exit_as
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
