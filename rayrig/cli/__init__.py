"""The `rayrig` command."""

import gc
import importlib
import logging
import sys
from typing import Annotated

import typer

from rayrig.cli import commands, output
from rayrig.cli.several_lists import allow_several_lists
from rayrig_common.errors import RayrigError

# The order of `--help`: running work first, then what it runs on.
_MODULES = (
    *("init", "try_trial", "sweep", "flow", "scale", "watch", "logs", "run_folder", "queue"),
    *("export", "data", "predict", "nodes", "cluster", "access", "record", "lab", "kuberay"),
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Turn bare machines into a Ray cluster, and train every row of a spreadsheet on it.",
        callback=_common_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in _MODULES:
        part = importlib.import_module(f"{commands.__name__}.{name}").app
        allow_several_lists(part)
        app.add_typer(part)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        output.stdout.print(f"rayrig {version('rayrig')}")
        raise typer.Exit


def _common_options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    logger = logging.getLogger("rayrig")
    logger.addHandler(output.LogHandler())
    logger.setLevel(logging.INFO)
    try:
        build_app()(prog_name="rayrig")
    except RayrigError as error:
        output.error(str(error))
        sys.exit(error.exit_status)
    finally:
        gc.freeze()  # Or the exit spends a tenth of a second on collecting every module's objects.
