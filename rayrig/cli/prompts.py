"""Questions on the terminal: the sudo password, and what to do with earlier work."""

import os
import sys
from collections.abc import Mapping

import typer
from rich.prompt import Prompt

from rayrig.cli import output
from rayrig.sweeps.reruns import Answer, Ask


def sudo_password(ask: bool) -> str | None:
    return typer.prompt("Sudo password on the nodes", hide_input=True, err=True) if ask else None


def ask_on_terminal() -> Ask | None:
    """None if nobody could answer, as in a script or in the background."""
    try:
        is_watched = sys.stderr.isatty() and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return None
    return _ask if is_watched else None


def _ask(choices: Mapping[Answer, str]) -> Answer:
    answers = {doing[0]: answer for answer, doing in choices.items()}
    *others, last = (f"{doing[0]} to {doing}" for doing in choices.values())
    question = f"Type {', '.join(others)}, or {last}"
    try:
        letter = Prompt.ask(
            question,
            console=output.stderr,
            choices=list(answers),
            case_sensitive=False,
            show_choices=False,
        )
    except (EOFError, KeyboardInterrupt):
        return "cancel"
    return answers[letter]
