"""`rayrig exec` and `open`."""

import sys
import threading
import time
from contextlib import suppress
from typing import Annotated, Literal

import typer

from rayrig.cli import options, output

app = typer.Typer()

KEEP_ALIVE_SECONDS = 2


@app.command("exec", context_settings={"allow_interspersed_args": False})
def execute(
    inventory: options.Nodes,
    command: Annotated[
        list[str],
        typer.Argument(metavar="-- CMD...", help="A command and its arguments, or one shell line."),
    ],
) -> None:
    """Run a command on all nodes at once.

    It gets rayrig's environment on the nodes that have one.
    """
    from provision.broadcast import broadcast
    from rayrig.open_cluster import open_cluster

    cluster, turn = open_cluster(inventory), threading.Lock()
    width = max(len(node.name) for node in cluster.inventory.nodes)

    def show(node: str, stream: str, line: str) -> None:
        with turn, suppress(BrokenPipeError):
            file = sys.stdout if stream == "stdout" else sys.stderr
            file.write(f"{node:{width}} | {line}\n")
            file.flush()

    failed = {node: end for node, end in broadcast(cluster, command, show).items() if end != 0}
    for node, end in failed.items():
        output.error(f"{node}: exit status {end}" if isinstance(end, int) else str(end))
    raise typer.Exit(1 if failed else 0)


@app.command("open")
def open_(
    inventory: options.Nodes,
    page: Annotated[
        Literal["dashboard", "netdata", "jupyter", "grafana", "prometheus"],
        typer.Argument(metavar="PAGE"),
    ],
    node: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose Netdata to open.  [default: the head's]"),
    ] = None,
) -> None:
    """Tunnel to one of the cluster's web pages.

    PAGE is dashboard (Ray's), netdata, jupyter, grafana or prometheus.
    """
    from provision.pages import Page, open_page
    from rayrig.open_cluster import open_cluster
    from rayrig_common.errors import RayrigError

    with open_page(open_cluster(inventory), Page(page), node) as opened:
        output.stdout.print(opened.url, soft_wrap=True)
        if opened.token:
            output.stdout.print(f"Token: {opened.token}", soft_wrap=True)
        with suppress(KeyboardInterrupt):
            output.stderr.print("Open that address in a browser. Ctrl-C closes the tunnel.")
            while opened.is_open():
                time.sleep(KEEP_ALIVE_SECONDS)
            raise RayrigError("The connection to the node was lost.")
