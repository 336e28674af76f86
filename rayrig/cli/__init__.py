"""The `rayrig` command."""

import importlib
import logging
import pkgutil
import sys

import typer

from rayrig.cli import commands, output
from rayrig.errors import RayrigError, public_errors


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Turn bare machines into a Ray cluster, and train every row of a spreadsheet on it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        app.add_typer(importlib.import_module(module.name).app)
    return app


def main() -> None:
    logger = logging.getLogger("rayrig")
    logger.addHandler(output.LogHandler())
    logger.setLevel(logging.INFO)
    try:
        with public_errors():
            build_app()(prog_name="rayrig")
    except RayrigError as error:
        output.error(str(error))
        sys.exit(error.exit_status)
