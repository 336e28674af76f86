"""A program as a trainer. No shell is involved, so a cell's text is always one argument."""

import json
import os
import select
import signal
import subprocess
from collections.abc import Iterator

from .context import TrialContext
from .metrics import last_json_object

_KEPT_BYTES = 1 << 18  # The end of the output, in which the metrics are looked for.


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
    tail = line = b""
    with process:
        try:
            for chunk in _output(process):
                os.write(1, chunk)
                tail = (tail + chunk)[-_KEPT_BYTES:]
                *lines, line = (line[-_KEPT_BYTES:] + chunk).split(b"\n")
                for whole in lines:
                    _report_epoch(whole, trial)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise CommandError(f"{argv[0]} {describe_exit(process.returncode)}")
    return last_json_object(tail.decode(errors="replace"))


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


def _report_epoch(line: bytes, trial: TrialContext) -> None:
    if line.startswith(b"{") and b'"epoch"' in line:
        try:
            point = json.loads(line)
        except ValueError:
            return
        if isinstance(point.get("epoch"), int | float):
            trial.report(**point)
