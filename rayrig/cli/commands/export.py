"""`rayrig export`."""

import inspect
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from rayrig.cli import options, output

app = typer.Typer()


@app.command()
def export(
    folder: options.RunFolder,
    to: Annotated[
        Literal["latex", "markdown", "figures", "artifact", "tensorboard", "mlflow"],
        typer.Argument(help="What to export, or to which tool."),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Where to write.  [default: standard output, DIR/figures or DIR/artifact.tar.gz]",
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:max|:min]",
            help="The metric to rank by. Each further one gets a column, and a trade-off figure.",
        ),
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", help="Only the best N combinations, in a table or ranking.")
    ] = None,
    step: Annotated[str | None, Option(metavar="NAME", help="Which sweep of a flow.")] = None,
    width: Annotated[
        float | None, Option(metavar="INCHES", help="The figures' width.  [default: 3.3]")
    ] = None,
    include: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Files for the artifact, whatever their size or content."),
    ] = None,
    leave_out: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Files to keep out of the artifact.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Export a sweep for a paper, or to TensorBoard or MLflow.

    latex and markdown print its ranking as a table, and figures draws PDF and SVG files. artifact
    writes one archive of grid, code, locks and results, which `rayrig sweep` trains afresh.
    """
    from rayrig.exports import api
    from rayrig.formatting import volume

    # Typer has checked the types, and checking them again would import pandas.
    result = inspect.unwrap(api.export)(
        folder,
        to,
        out=out,
        metric=metric,
        top=top,
        step=step,
        width=width,
        include=include,
        leave_out=leave_out,
    )
    document: dict[str, object]
    if to == "artifact":
        document = {"artifact": str(result.resolve()), "bytes": result.stat().st_size}
        text = f"Wrote {output.short(result)} ({volume(result.stat().st_size)}).\n"
    elif to == "figures":
        document = {"files": [str(file.resolve()) for file in result]}
        text = "".join(f"{output.short(file)}\n" for file in result)
    elif to in ("latex", "markdown"):
        document, text = {"text": result}, f"Wrote {output.short(out)}.\n" if out else result
    else:
        document, text = {"command": result}, f"Exported. To look at it: {result}\n"
    if as_json:
        output.print_json(document)
    else:
        sys.stdout.write(text)
