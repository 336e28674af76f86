"""`rayrig watch`."""

import threading
from contextlib import suppress
from typing import Annotated

import typer

from rayrig.cli import options, output

app = typer.Typer()


@app.command()
def watch(
    folder: options.RunFolder,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", help="The port to listen on.  [default: any free one]"),
    ] = None,
) -> None:
    """Show a sweep's or a flow's report in the browser, live.

    The page is served to this machine alone. Ctrl-C closes it, and never stops the sweep.
    """
    from rayrig.watching.api import serving

    with serving(folder, port or 0) as address, suppress(KeyboardInterrupt):
        output.stdout.print(address, soft_wrap=True)
        output.stderr.print(
            "Open that address in a browser. Ctrl-C closes the page, and does not stop the sweep.",
            soft_wrap=True,
        )
        threading.Event().wait()
