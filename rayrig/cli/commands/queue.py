"""`rayrig first`."""

import typer

from rayrig.cli import options

app = typer.Typer()


@app.command()
def first(
    folder: options.FolderOrId,
    inventory: options.OptionalBackend = None,
    as_json: options.Json = False,
) -> None:
    """Move a waiting sweep to the front of the queue.

    It takes the slots as the other sweeps' trials end. No trial is ended for it.
    """
    from rayrig.cli.views.queue import print_sweep
    from rayrig.sweeps.queue import go_first

    print_sweep(go_first(folder, inventory), "goes first", as_json=as_json)
