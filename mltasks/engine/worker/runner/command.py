"""A program as a trainer. No shell is involved, so a cell's text is always one argument."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
from collections.abc import Iterator

from .context import TrialContext
from .printed_metrics import PrintedMetrics


class CommandError(Exception):
    """The program failed. Its own output says why, so this needs no traceback."""


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def run_command(argv: list[str], trial: TrialContext) -> dict[str, object] | None:
    environment = os.environ | {
        "RAYRIG_TRIAL_DIR": str(trial.dir),
        "RAYRIG_SEED": str(trial.seed),
        "RAYRIG_CHECKPOINT": str(trial.checkpoint),
    }
    try:
        process = subprocess.Popen(argv, stdout=subprocess.PIPE, bufsize=0, env=environment)
    except OSError as error:
        raise CommandError(f"cannot run {argv[0]}: {error.strerror}") from None
    printed = PrintedMetrics()
    with process:
        try:
            for chunk in _output(process):
                os.write(1, chunk)
                for point in printed.add(chunk):
                    with contextlib.suppress(TypeError):  # Its epoch is no number.
                        trial.report(**point)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise CommandError(f"{argv[0]} {describe_exit(process.returncode)}")
    try:
        return printed.last_object()
    except ValueError as error:
        trial.notices[f"the last JSON that it printed gave no metrics, since {error}."] = None
        return None


def _output(process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """Ends when the program does, though a child that it left may hold the pipe open."""
    assert process.stdout is not None
    while process.poll() is None:
        if select.select([process.stdout], [], [], 0.05)[0]:
            if not (chunk := process.stdout.read(1 << 16)):
                return
            yield chunk
    if select.select([process.stdout], [], [], 0)[0]:
        yield process.stdout.read(1 << 20)
