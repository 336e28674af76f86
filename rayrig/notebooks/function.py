"""A function as the trainer: check it, and put its files in the project."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mltasks.planning.user_code.function import WRITTEN_FILE, WRITTEN_FUNCTION
from rayrig.notebooks.source import (
    CannotSendError,
)
from rayrig.notebooks.writer import DATA_FILE, FunctionWriter
from rayrig_common.errors import InputError


def write_function(folder: Path, function: Callable[..., object], project: Path) -> dict[str, Path]:
    """The files, by their names in the project."""
    _check_signature(function)
    writer = FunctionWriter(project)
    try:
        writer.write(WRITTEN_FUNCTION, function)
    except CannotSendError as error:
        uses = "".join(f"It uses {name}, but " for name in writer.trail[-1:])
        cause = str(error) if uses else str(error)[:1].upper() + str(error)[1:]
        raise InputError(f"The trainer cannot be sent to the trials. {uses}{cause}") from None
    contents = {WRITTEN_FILE: writer.source().encode(), DATA_FILE: writer.data.getvalue()}
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return {name: folder / name for name, content in contents.items() if content}


def _check_signature(function: Callable[..., object]) -> None:
    if not (inspect.iscoroutinefunction(function) or inspect.isclass(function)):
        for arguments, named in (([0], {}), ([0, 0], {}), ([0], {"trial": 0})):
            with suppress(TypeError, ValueError):
                inspect.signature(function).bind(*arguments, **named)
                return
    raise InputError(
        "rayrig cannot call the trainer as it is defined. Write it as def train(params, trial), "
        "where trial may be left out."
    )
