"""Questions on the terminal: the sudo password, and what to do with outdated results."""

import os
import sys

import typer
from rich.prompt import Prompt

from rayrig.cli import output
from rayrig.sweeps.reruns import Answer, Ask

_ANSWERS: dict[str, Answer] = {"r": "run", "k": "keep", "c": "cancel"}


def sudo_password(ask: bool) -> str | None:
    return typer.prompt("Sudo password on the nodes", hide_input=True, err=True) if ask else None


def ask_on_terminal() -> Ask | None:
    """None if nobody could answer, as in a script or in the background."""
    try:
        is_watched = sys.stderr.isatty() and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return None
    return _ask if is_watched else None


def _ask() -> Answer:
    question = "Type r to run them again, k to keep their results, or c to cancel"
    try:
        letter = Prompt.ask(
            question,
            console=output.stderr,
            choices=list(_ANSWERS),
            case_sensitive=False,
            show_choices=False,
        )
    except (EOFError, KeyboardInterrupt):
        return "cancel"
    return _ANSWERS[letter]
