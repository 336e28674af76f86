"""`rayrig init`: files to start from."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rayrig.cli import output
from rayrig_common.errors import InputError

app = typer.Typer()

_GRID, _DATASET, _INVENTORY = "grid.xlsx", "synthetic-trace.csv", "inventory.yml"
_NODES = """\
# The machines to train on. Each needs only SSH; ~/.ssh/config fills in what is missing here.
# `rayrig nodes -i inventory.yml` shows how this is read, and `rayrig check` tries the nodes.
all:
  vars:
    ansible_user: alice
    # ansible_ssh_private_key_file: ~/.ssh/id_ed25519
    # ansible_ssh_common_args: -J alice@gateway.example.org
  children:
    head:
      hosts:
        node0:
          ansible_host: node0.example.org
    workers:
      hosts:
        node1:
          ansible_host: node1.example.org
"""


@app.command()
def init(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The folder to write to.")
    ] = Path(),
) -> None:
    """Write a starter workbook, a node list and a synthetic dataset. No file is overwritten."""
    from mltasks.antenna.data.synthetic import write_dataset
    from mltasks.planning.builtin.starter import write_starter

    writers: dict[str, Callable[[Path], object]] = {
        _GRID: partial(write_starter, dataset=_DATASET),
        _DATASET: write_dataset,
        _INVENTORY: lambda path: path.write_text(_NODES, encoding="utf-8"),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, write in writers.items():
            if (folder / name).exists():
                output.notice(f"{folder / name} is already there, and was left as it is.")
            else:
                write(folder / name)
                output.stdout.print(f"Wrote {folder / name}", soft_wrap=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write there: {error.strerror}. Choose another folder."
        ) from None
    grid, inventory = (shlex.quote(str(folder / name)) for name in (_GRID, _INVENTORY))
    output.stdout.print(
        f"\nSee its trials:        rayrig plan {grid}"
        f"\nTrain on this machine: rayrig sweep {grid}"
        f"\nTrain on your nodes:   rayrig sweep {grid} -i {inventory}",
        soft_wrap=True,
    )
