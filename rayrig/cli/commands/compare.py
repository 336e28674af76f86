"""`rayrig compare`."""

from pathlib import Path
from typing import Annotated

import typer

from rayrig.cli import output
from rayrig_common.errors import InputError

app = typer.Typer()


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
    """Compare sweeps side by side, in the terminal and in an HTML page."""
    from rich.table import Column, Table

    from mltasks.engine.journal import read_record
    from mltasks.results.trial_results import goal_among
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

    table = Table(
        "", *(Column(name, justify="right", overflow="fold") for name in records), box=None
    )
    for name, row in [*comparison.facts().items(), *comparison.best_parameters().items()]:
        table.add_row(name, *row)
    output.stdout.print(table)
    if comparison.goal and (warning := comparison.goal.warning()):
        output.notice(warning)
    output.stderr.print(f"Wrote {out}", soft_wrap=True)
