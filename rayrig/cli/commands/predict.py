"""`rayrig predict`: next cells from a trained model."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from rayrig.cli import output
from rayrig.cli.options import DatasetFile, Json, Separator

app = typer.Typer()


@app.command()
def predict(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL",
            help="A model.keras, a trial's folder, or a run folder for its best trial.",
        ),
    ],
    trace: DatasetFile,
    top: Annotated[
        int, typer.Option(metavar="N", help="How many cells to list for each user.")
    ] = 5,
    cell: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="The antenna's column, if not as in training."),
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="COL", help="The phone's column, if not as in training.")
    ] = None,
    time: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="The time's column, if not as in training."),
    ] = None,
    separator: Separator = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[:max|:min]",
            help="The metric that picks a run folder's best trial.  [default: the run's]",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Predict each user's next cell (antenna) with a model of the built-in trainer.

    It also scores the model on the dataset's validation part. COL is a column's name, or its
    number from 1.
    """
    from rayrig import prediction
    from rayrig.sweeps.best import in_words

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    result = prediction.predict(
        model, trace, top=top, cell=cell, user=user, time=time, separator=separator, metric=metric
    )
    for notice in result.notices:
        output.notice(notice)
    if as_json:
        guesses = result.next_cells.to_dict("records")
        model_of = {"model": str(result.model), "best": result.best and asdict(result.best)}
        output.print_json({**model_of, **result.metrics, "next_cells": guesses})
        return

    table = Table("User", "Likeliest next cells", box=None, pad_edge=False)
    for name, rows in result.next_cells.groupby("user", sort=False):
        pairs = zip(rows["cell"], rows["probability"], strict=True)
        table.add_row(Text(str(name)), Text("  ".join(f"{c} ({p:.2f})" for c, p in pairs)))
    output.stdout.print(table, "")
    best = {"best": in_words(result.best)} if result.best else {}
    lines = {"model": result.model, **best, **result.metrics}
    width = max(map(len, lines)) + 2
    for name, value in lines.items():
        shown = f"{value:.4f}" if isinstance(value, float) else value
        output.stdout.print(f"{name:<{width}}{'' if shown is None else shown}", soft_wrap=True)
