"""`rayrig export`."""

import importlib
from enum import StrEnum
from typing import Annotated

import typer

from rayrig.cli import options, output
from rayrig_common.errors import InputError, RayrigError

app = typer.Typer()


class Tool(StrEnum):
    TENSORBOARD = "tensorboard"
    MLFLOW = "mlflow"


@app.command()
def export(
    folder: options.RunFolder, tool: Annotated[Tool, typer.Argument(help="The tool to export to.")]
) -> None:
    """Export a sweep's finished trials to TensorBoard or MLflow."""
    from mltasks.engine.journal import read_record
    from mltasks.s3.address import refuse_address
    from rayrig.exports.trials import finished_trials

    refuse_address(folder, "the folder to export")
    record = read_record(folder)
    try:
        exporter = importlib.import_module(f"rayrig.exports.{tool}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the package {error.name}. Install rayrig with its extra, rayrig[export]."
        ) from None
    try:
        command = exporter.export(folder, finished_trials(folder, record))
    except OSError as error:
        raise RayrigError(
            f"{error.filename or folder} cannot be written: {error.strerror}."
        ) from None
    output.stdout.print(f"Exported. To look at it: {command}", soft_wrap=True)
