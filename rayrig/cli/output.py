"""Results go to standard output; progress, notices and errors to standard error."""

import json
import logging
import os
import sys
from pathlib import Path

from rich.console import Console

from rayrig_common.messages import without_controls

# Without markup, a user's "[red]" or ":smile:" stays text.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False)


def print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2, allow_nan=False) + "\n")


def short(path: Path) -> str:
    return min(os.path.relpath(path), str(path), key=len)


def notice(message: str) -> None:
    _tell(message, "yellow")


class LogHandler(logging.Handler):
    """Shows what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else None
        _tell(record.getMessage(), style)


def error(message: str) -> None:
    _tell(message, "red")


def _tell(message: str, style: str | None) -> None:
    """A message may quote what a trial or a node has written."""
    stderr.print(without_controls(message), style=style, soft_wrap=True)
