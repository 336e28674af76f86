"""The options that say how to run trials, shared by `sweep`, `flow` and `scale`."""

from typing import Annotated

import typer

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
