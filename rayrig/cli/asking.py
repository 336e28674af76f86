"""Asking, on a terminal, what to do about outdated results."""

import os
import sys

from rich.prompt import Prompt

from rayrig.cli import output
from rayrig.sweeps.reruns import Answer, Ask

_ANSWERS: dict[str, Answer] = {"r": "run", "k": "keep", "c": "cancel"}


def ask_on_terminal() -> Ask | None:
    """None where nobody could answer, as in a script or in the background."""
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
