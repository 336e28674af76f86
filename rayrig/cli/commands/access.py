"""`rayrig exec`, `put`, `get` and `open`."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rayrig.cli import options, output
from rayrig.formatting import volume
from rayrig_common.messages import counted

if TYPE_CHECKING:
    from provision.transfer.stream import CopyResult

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


@app.command()
def put(
    inventory: options.Nodes,
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A file or folder here.")],
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A path on the nodes, from the home folder.")
    ],
    as_json: options.Json = False,
) -> None:
    """Copy a file or folder to all nodes at once.

    TARGET names the copy, so the same command updates it later. End TARGET with / to copy into
    that folder.
    """
    from provision.transfer.put import put
    from rayrig.open_cluster import open_cluster

    cluster = open_cluster(inventory)
    with _byte_counter() as on_bytes:
        results = put(cluster, source, target, on_bytes)
    _report(results, as_json)


@app.command()
def get(
    inventory: options.Nodes,
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A path on the nodes, from the home folder.")
    ],
    target: Annotated[Path, typer.Argument(metavar="TARGET", help="A folder here.")],
    as_json: options.Json = False,
) -> None:
    """Copy a file or folder from all nodes at once.

    Each node's copy goes into TARGET/NODE/.
    """
    from provision.transfer.get import get
    from rayrig.open_cluster import open_cluster

    cluster = open_cluster(inventory)
    with _byte_counter() as on_bytes:
        results = get(cluster, source, target, on_bytes)
    _report(results, as_json)


@contextmanager
def _byte_counter() -> Iterator[Callable[[int], None]]:
    """On a terminal, shows how much has been copied."""
    from rich.progress import FileSizeColumn, Progress, SpinnerColumn, TransferSpeedColumn

    columns = (SpinnerColumn(), "Copying", FileSizeColumn(), TransferSpeedColumn())
    hidden = not output.stderr.is_terminal
    with Progress(*columns, console=output.stderr, transient=True, disable=hidden) as progress:
        task = progress.add_task("", total=None)
        yield lambda size: progress.advance(task, size)


def _report(results: "list[CopyResult]", as_json: bool) -> None:
    width = max(len(result.name) for result in results)
    if as_json:
        output.print_json({"nodes": [asdict(result) for result in results]})
    for result in results:
        if result.path and not as_json:
            amount = f"{counted(result.files, 'file')}, {volume(result.bytes)}"
            line = f"{result.name:{width}} | {_printable(result.path)} ({amount})"
            output.stdout.print(line, soft_wrap=True)
    errors = [result.error for result in results if result.error]
    for error in errors:
        output.error("\n".join(map(_printable, error.split("\n"))))
    raise typer.Exit(1 if errors else 0)


def _printable(text: str) -> str:
    """A file's name may hold a terminal's control codes, or bytes that are not UTF-8."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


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
