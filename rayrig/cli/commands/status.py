"""`rayrig status`."""

import time
from typing import Annotated

import typer

from rayrig.cli import options, output

app = typer.Typer()

WATCH_SECONDS = 3


@app.command()
def status(
    inventory: options.Backend,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh until Ctrl-C.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show the nodes' services and load, the running sweeps, and results not yet fetched."""
    from rich.live import Live

    from provision.backends import read_backend
    from rayrig import cluster
    from rayrig.cli.views import cluster as views

    if destination := read_backend(inventory):
        from rayrig.cli.views import slurm_and_ray

        slurm_and_ray.status(destination, as_json=as_json, watch=watch)
        return
    nodes = cluster.status(inventory)
    if as_json:
        output.print_json(views.status_document(nodes))
    elif watch:
        with Live(views.status_view(nodes), console=output.stdout, auto_refresh=False) as live:
            while True:
                time.sleep(WATCH_SECONDS)
                live.update(views.status_view(cluster.status(inventory)), refresh=True)
    else:
        output.stdout.print(views.status_view(nodes), crop=False)
