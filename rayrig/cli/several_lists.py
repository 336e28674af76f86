"""Lets every command's `-i` be repeated, or be `-`, while the command still gets one path."""

import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from rayrig.cli import output


def allow_several_lists(app: typer.Typer) -> None:
    for command in app.registered_commands:
        if command.callback and "inventory" in command.callback.__annotations__:
            command.callback = _with_one_list(inspect.unwrap(command.callback))


def _with_one_list(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def joined(*, inventory: list[Path] | None, **options: Any) -> None:
        command(inventory=_one_list(inventory) if inventory else None, **options)

    # Typer reads both the signature and the annotations.
    signature = inspect.signature(command, eval_str=True)
    parameters = dict(signature.parameters)
    _, option = get_args(parameters["inventory"].annotation)
    repeatable = Annotated[list[Path] | None, option]
    parameters["inventory"] = parameters["inventory"].replace(annotation=repeatable)
    joined.__signature__ = signature.replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
    joined.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return joined


def _one_list(given: list[Path]) -> Path:
    from provision.inventory import one_list

    if Path("-") not in given:
        return one_list(given)
    if os.isatty(0):
        output.notice("Paste the node list, and then press Ctrl-D.")
    path = one_list(given)
    with suppress(OSError), Path("/dev/tty").open() as terminal:
        os.dup2(terminal.fileno(), 0)  # For questions, such as a key's passphrase.
    return path
