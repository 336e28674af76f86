"""The user's program, as far as planning can see it."""

from dataclasses import dataclass
from pathlib import Path

from mltasks.plan import Trainer


@dataclass(frozen=True)
class Program:
    trainer: Trainer
    root: Path  # The folder that is shipped, and that trials run in.
    entries: tuple[str, ...]  # The files in it that the function or the command names.
    placeholders: tuple[str, ...] = ()
    in_shell_script: tuple[str, ...] = ()  # Those placeholders that a shell would read as code.
    arguments: tuple[str, ...] = ()  # A function's, but for those named params and trial.
