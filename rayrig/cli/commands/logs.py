"""`rayrig logs`."""

from typing import Annotated

import typer

from rayrig.cli import options

app = typer.Typer()


@app.command()
def logs(
    folder: options.RunFolder,
    which: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[WHICH]...",
            help="A trial's id, a row's number, rows such as 5-9, or a flow's step.  "
            "[default: all running trials]",
            show_default=False,
        ),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing until the trials have ended.")
    ] = False,
    tail: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Begin with each log's last N lines.  [default: all; without WHICH, 10]",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print what trials have written, while they run or afterwards.

    Ctrl-C ends only this command, never the sweep.
    """
    from rayrig.cli.views.logs import print_logs
    from rayrig.sweeps.logs import open_logs

    with open_logs(folder, which or (), tail) as found:
        labelled = not found.is_of_one_trial
        print_logs(found.read(follow=follow), labelled=labelled, as_json=as_json)
