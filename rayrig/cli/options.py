"""Options that several commands share, so that they read the same everywhere."""

from pathlib import Path
from typing import Annotated

import typer

_NODES = typer.Option("--inventory", "-i", metavar="INV", help="A node list, or a cloud file.")
_PLACE = typer.Option(
    "--inventory",
    "-i",
    metavar="INV",
    help="A node list, a cloud or Slurm file, or a Ray's address.",
)
Nodes = Annotated[Path, _NODES]
OptionalNodes = Annotated[Path | None, _NODES]
Place = Annotated[Path, _PLACE]
OptionalPlace = Annotated[Path | None, _PLACE]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out of an earlier run.")]
AskSudoPassword = Annotated[
    bool, typer.Option("--ask-sudo-password", "-K", help="Ask for the nodes' sudo password.")
]


def sudo_password(ask: bool) -> str | None:
    return typer.prompt("Sudo password on the nodes", hide_input=True, err=True) if ask else None
