"""The options that say how to read a grid, shared by `plan`, `sweep` and `scale`."""

from pathlib import Path
from typing import Annotated

import typer

Grid = Annotated[
    Path, typer.Argument(metavar="GRID", help="The sheet: xlsx, xlsm, xls, ods, csv or tsv.")
]
Trainer = Annotated[
    str | None,
    typer.Option("--trainer", metavar="FILE.py:FUNC", help="Your own function to train with."),
]
Command = Annotated[
    str | None,
    typer.Option(
        "--command", metavar="TEMPLATE", help="Your own program, as 'python train.py --lr {lr}'."
    ),
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="The workbook's sheet to read.")
]
Rows = Annotated[
    str | None,
    typer.Option(
        "--rows", metavar="5-9,12", help="Only these rows, as the spreadsheet shows them."
    ),
]
Sample = Annotated[
    int | None,
    typer.Option("--sample", metavar="N", help="Draw N combinations, the same ones each time."),
]
