"""`rayrig data`: how a dataset is read, and the baselines that a model has to beat on it."""

from dataclasses import asdict
from typing import Annotated

import typer

from rayrig.cli import output
from rayrig.cli.options import DatasetFile, Json, Separator
from rayrig_common.messages import counted

app = typer.Typer()


@app.command()
def data(
    trace: DatasetFile,
    cell: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="The antenna's column. Repeat it to join several."),
    ] = None,
    user: Annotated[str | None, typer.Option(metavar="COL", help="The phone's column.")] = None,
    time: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL", help="The time's column. Repeat it to join a date and a time of day."
        ),
    ] = None,
    separator: Separator = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL", help="A numeric column to use as an input. Repeat it for more."
        ),
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that says train, val or test.")
    ] = None,
    changes_only: Annotated[
        bool, typer.Option("--changes-only", help="Keep only the rows where the antenna changes.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show how the built-in trainer reads a dataset, and the baselines' accuracy on it.

    COL is a column's name, or its number from 1. A dataset needs no header if numbers are given.
    """
    from mltasks.antenna.data.options import DatasetOptions
    from mltasks.antenna.data.reader import read_dataset
    from mltasks.antenna.data.summary import summarise
    from mltasks.s3.copies import local_data

    options = DatasetOptions(
        tuple(cell or ()),
        user,
        tuple(time or ()),
        separator,
        changes_only=changes_only,
        features="+".join(features or ()) or None,
        split=split,
    )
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
        **({"Test windows": f"{summary.test_windows:,}"} if split else {}),
        "Repeat last": f"{summary.baselines['repeat_last']:.4f}",
        "Markov": f"{summary.baselines['markov']:.4f}",
        "Online Markov": f"{summary.baselines['markov_online']:.4f}",
    }
    for label, value in lines.items():
        output.stdout.print(f"{label:<15}{value}", soft_wrap=True)
    for name, each in summary.features.items():
        values = "empty" if each.lowest is None else f"{each.lowest:,.8g} to {each.highest:,.8g}"
        gaps = counted(each.gaps, "gap")
        output.stdout.print(f"{'Feature':<15}{name}: {values}; {gaps}", soft_wrap=True)
