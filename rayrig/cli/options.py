"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

_NODES = typer.Option("--inventory", "-i", metavar="INV", help="A node list, or a cloud file.")
_BACKEND = typer.Option(
    "--inventory",
    "-i",
    metavar="INV",
    help="A node list, a cloud or Slurm file, or a Ray's address.",
)
Nodes = Annotated[Path, _NODES]
OptionalNodes = Annotated[Path | None, _NODES]
Backend = Annotated[Path, _BACKEND]
OptionalBackend = Annotated[Path | None, _BACKEND]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out of an earlier run.")]
AskSudoPassword = Annotated[
    bool, typer.Option("--ask-sudo-password", "-K", help="Ask for the nodes' sudo password.")
]

# How to read a grid: `plan`, `sweep` and `scale`.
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

# How to run trials: `sweep`, `flow` and `scale`.
Slots = Annotated[
    int | None,
    typer.Option("--slots", metavar="N", help="Trials at once on each node.  [default: its cores]"),
]
Metric = Annotated[
    str | None, typer.Option("--metric", metavar="NAME[:max|:min]", help="What ranks the trials.")
]
Timeout = Annotated[
    str | None,
    typer.Option("--timeout", metavar="TIME", help="Fail a trial that runs longer: 90s, 10m, 2h."),
]
Deadline = Annotated[
    str | None,
    typer.Option("--deadline", metavar="WHEN", help="Have all results home by then: 18:30, 2h."),
]
Retries = Annotated[
    int,
    typer.Option("--retries", metavar="N", help="How often to rerun a trial that loses its node."),
]
Keep = Annotated[
    list[str] | None,
    typer.Option(
        "--keep", metavar="GLOB", help="Bring these files of each trial back, whatever their size."
    ),
]
ReuseProcess = Annotated[
    bool,
    typer.Option("--reuse-process", help="Let a slot's trials share a process, and its state."),
]
KeepResults = Annotated[
    bool, typer.Option("--keep-results", help="Keep finished trials, though files have changed.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Start the work and leave.")]
Down = Annotated[
    bool, typer.Option("--down", help="Take the cluster down once the results are home.")
]
