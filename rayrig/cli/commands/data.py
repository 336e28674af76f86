"""`rayrig data`: how a trace was read, and what a model has to beat on it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rayrig.cli import output
from rayrig.cli.options import Json

app = typer.Typer()


@app.command()
def data(
    trace: Annotated[Path, typer.Argument(metavar="TRACE", help="A trace file, of any format.")],
    cell: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="The antenna's column. Repeat it to join several."),
    ] = None,
    user: Annotated[str | None, typer.Option(metavar="COL", help="The phone's column.")] = None,
    time: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="The time's column. Repeat it for a date and a clock."),
    ] = None,
    changes_only: Annotated[
        bool, typer.Option("--changes-only", help="Collapse repeats of a cell.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show how a trace is read, and its baselines."""
    from mltasks.antenna.data.options import DatasetOptions
    from mltasks.antenna.data.reader import read_dataset
    from mltasks.antenna.data.summary import summarise
    from mltasks.s3.copies import local_data

    options = DatasetOptions(tuple(cell or ()), user, tuple(time or ()), changes_only=changes_only)
    read = read_dataset(local_data(trace), options)
    for notice in read.notices:
        output.notice(notice)
    summary = summarise(read)
    if as_json:
        output.print_json(asdict(summary))
        return
    lines = {
        "Read": read.place,
        "Columns": ", ".join(f"{role} = {names}" for role, names in read.columns.items()),
        "Period": f"{summary.first} to {summary.last}" if summary.first else "no dates",
        "Rows": f"{summary.rows:,}",
        "Users": f"{summary.users:,}",
        "Cells": f"{summary.cells:,}",
        "Windows": f"{summary.windows:,} to validate on; {summary.known:.1%} end on a known cell",
        "Repeat last": f"{summary.baselines.repeat_last:.4f}",
        "Markov": f"{summary.baselines.markov:.4f}",
        "Online Markov": f"{summary.baselines.markov_online:.4f}",
    }
    for label, value in lines.items():
        output.stdout.print(f"{label:<15}{value}", soft_wrap=True)
