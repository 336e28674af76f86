"""Options that several commands share, so that they read the same everywhere."""

from pathlib import Path
from typing import Annotated

import typer

INVENTORY = typer.Option(
    "--inventory", "-i", metavar="INV", help="A node list, a Slurm file or a Ray's address."
)

Inventory = Annotated[Path, INVENTORY]
OptionalInventory = Annotated[Path | None, INVENTORY]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's run folder.")]
AskSudoPassword = Annotated[
    bool, typer.Option("--ask-sudo-password", "-K", help="Ask for the nodes' sudo password.")
]


def sudo_password(ask: bool) -> str | None:
    return typer.prompt("Sudo password on the nodes", hide_input=True, err=True) if ask else None
