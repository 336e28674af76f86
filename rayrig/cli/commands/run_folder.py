"""Commands that work on run folders, such as `rayrig attach`, `cancel`, `stop` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from rayrig.cli import options, output
from rayrig_common.errors import InputError

app = typer.Typer()


@app.command()
def attach(
    folder: options.RunFolder,
    inventory: options.OptionalBackend = None,
    sweep_id: Annotated[
        str | None,
        typer.Option(
            "--id", metavar="ID", help="Which sweep to rebuild, if the head holds several."
        ),
    ] = None,
    deadline: options.Deadline = None,
    detach: Annotated[
        bool, typer.Option("--detach", help="Fetch what there is, and do not wait for the end.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Follow a running sweep or flow until it ends, and fetch its results.

    Ctrl-C stops the sweep, if this computer has started it. To look on without that risk, use
    `watch` or `logs`.

    If DIR is lost, or on another machine, name the sweep's cluster with -i: DIR is then rebuilt
    from the head.

    --deadline first moves its deadline, or with `none` removes it. No trial starts again for that.
    """
    from rayrig.cli.views.progress import live_progress
    from rayrig.cli.views.summary import exit_as, summarise
    from rayrig.sweeps import follow
    from rayrig.sweeps.deadline import move_deadline
    from rayrig.sweeps.rebuild import found_folder
    from rayrig.sweeps.renewal import heed_renewal

    _refuse_study(folder)
    with found_folder(folder, inventory, sweep_id) as here, live_progress() as show:
        if deadline is not None:
            move_deadline(here, deadline)
        heed_renewal(here)
        result = follow.report(here) if detach else follow.attach(here, show)
    summarise(result, as_json=as_json)
    exit_as(result)


@app.command()
def cancel(
    folder: options.RunFolder,
    which: Annotated[
        list[str],
        typer.Argument(
            metavar="WHICH...", help="A trial's id, or a row's number for all its trials."
        ),
    ],
    as_json: options.Json = False,
) -> None:
    """End some trials of a running sweep as stopped, with their logs and curves.

    They stay stopped until `sweep` is given --retry-cancelled. The other trials run on.
    """
    from rayrig.sweeps.cancel import cancel as cancel_trials
    from rayrig.sweeps.s3 import run_folder

    _refuse_study(folder)
    with run_folder(folder) as here:
        done = cancel_trials(here, which)
    if as_json:
        trials = [{"trial": trial.id, "row": trial.row} for trial in done.trials]
        output.print_json({"cancelled": trials, "pending": done.is_pending})
    else:
        output.stdout.print(done.message, soft_wrap=True)


@app.command()
def stop(
    folder: options.FolderOrId,
    inventory: options.OptionalBackend = None,
    as_json: options.Json = False,
) -> None:
    """End a sweep or flow that runs or waits in the queue, and keep what has finished."""
    from rayrig.cli.views.queue import print_sweep
    from rayrig.cli.views.summary import summarise
    from rayrig.sweeps import follow, queue
    from rayrig.sweeps.s3 import run_folder

    if queue.is_id(folder, inventory):
        said = "is stopping. `rayrig attach` on its run folder fetches what has finished"
        print_sweep(queue.stop_by_id(folder, inventory), said, as_json=as_json)
        return
    _refuse_study(folder)
    with run_folder(folder) as here:
        result = follow.stop(here)
    summarise(result, as_json=as_json)


@app.command()
def report(
    folder: options.RunFolder, metric: options.Metric = None, as_json: options.Json = False
) -> None:
    """Fetch any new results, and rebuild a run folder's tables and report.

    With --metric, a finished sweep is ranked by that metric from now on, and a second --metric
    is weighed against it. Nothing is run.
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
        result = follow.report(here) if metric is None else rerank(here, metric)
    summarise(result, as_json=as_json)
    if result.ending in (follow.LOST, "broken"):
        raise typer.Exit(1)


def _refuse_study(folder: Path) -> None:
    from rayrig.scaling.study import is_study

    if is_study(folder):
        raise InputError(
            f"{folder} is a scaling study, which runs only as long as `rayrig scale` does. Ctrl-C "
            "ends that, and running it again resumes it. "
            f"For one of the study's runs, name a folder in {folder}/runs."
        )


@app.command()
def compare(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Two run folders or more.")
    ],
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[:max|:min]", help="The metric to rank by.  [default: the first run's]"
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")] = Path(
        "comparison.html"
    ),
) -> None:
    """Compare sweeps side by side, in the terminal and in an HTML page.

    It ranks them as the report does, and lists how their parameters, code, data, packages and
    hardware differ.
    """
    from mltasks.engine.journal import read_record
    from mltasks.results.trial_results import goal_among
    from rayrig.cli.views.comparison import print_comparison
    from rayrig.report import RunComparison, write_comparison
    from rayrig.sweeps.s3 import journal_of

    records = {}
    for folder in folders:
        with journal_of(folder) as here:
            records[str(folder)] = read_record(here)
    if len(records) < 2:
        raise InputError("Name at least two run folders to compare.")
    if len({folder.resolve().name for folder in folders}) == len(records):
        records = {Path(path).resolve().name: record for path, record in records.items()}
    comparison = RunComparison.of(records, goal_among(records.values(), metric) if metric else None)
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out} must name an .html file.")
    try:
        write_comparison(out, comparison)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None

    print_comparison(comparison)
    output.stderr.print(f"Wrote {out}", soft_wrap=True)
