"""`rayrig record` and `rayrig traces`."""

import signal
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from shutil import which
from typing import Annotated

import typer

from rayrig.cli import output
from rayrig.cli.options import OptionalNodes
from rayrig_common.errors import InputError, RayrigError

app = typer.Typer()

Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A new folder.  [default: traces-DATE-TIME]")
]


@app.command(context_settings={"allow_interspersed_args": False})
def record(
    command: Annotated[
        list[str], typer.Argument(metavar="-- CMD...", help="The command. It runs on this machine.")
    ],
    inventory: OptionalNodes = None,
    out: Out = None,
) -> None:
    """Record the resource use of the nodes, or of this machine, while a command runs."""
    from rayrig.tracing import recording

    if not which(command[0]):
        raise InputError(f'"{command[0]}" is not a command on this machine, where it would run.')
    with recording.record(inventory, out=out) as folder:
        status = _run(command)
    output.stderr.print(_wrote(folder), soft_wrap=True)
    if status:
        ending = f"status {status}" if status > 0 else f"signal {-status}"
        raise RayrigError(f"{command[0]} ended with {ending}.")


@app.command()
def traces(
    logs: Annotated[
        list[Path] | None, typer.Argument(metavar="[LOG]...", help="Raw atop logs to convert.")
    ] = None,
    inventory: OptionalNodes = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN", help="The start: 2h (ago), 14:30 or a date.  [default with -i: 1h]"
        ),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="The end, in the same forms.  [default: now]")
    ] = None,
    out: Out = None,
) -> None:
    """Fetch the nodes' past resource use, or convert atop logs, as tables and a report."""
    from rayrig.time_options import parse_span
    from rayrig.tracing.recording import convert, fetch_past

    if bool(logs) == bool(inventory):
        raise InputError("Give either a node list with -i, or atop logs to convert.")
    now = datetime.now(UTC)
    if inventory:
        folder = fetch_past(inventory, parse_span(since or "1h", until, now), out)
    else:
        folder = convert(logs or [], parse_span(since, until, now), out)
    output.stdout.print(_wrote(folder), soft_wrap=True)


def _wrote(folder: Path) -> str:
    from rayrig.trace_sources import sources_in_words

    sources = sources_in_words(folder)
    line = f"The traces are from {sources}." if sources else "No monitor has taken a sample."
    return f"{line}\nWrote {folder / 'report.html'}"


def _run(command: list[str]) -> int:
    try:
        process = subprocess.Popen(command)
    except OSError as error:
        raise RayrigError(f"{command[0]} cannot be started: {error.strerror}.") from None
    # The command decides when to end, and its traces are kept. Ctrl-C reaches it by itself.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    try:
        return process.wait()
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        signal.signal(signal.SIGTERM, on_terminate)
