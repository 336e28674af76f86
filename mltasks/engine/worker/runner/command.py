"""A program as a trainer. No shell is involved, so a cell's text is always one argument."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from .context import StopTrial, TrialContext
from .metrics import plain_metrics
from .output_lines import Log
from .printed_metrics import PrintedMetrics
from .text_metrics import TextMetrics


class CommandError(Exception):
    """The program failed. Its own output says why, so this needs no traceback."""


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def run_command(
    argv: list[str], trial: TrialContext, sought: Mapping[str, str] | None = None
) -> dict[str, object]:
    """`sought` has the metrics to find in printed text, as `TextMetrics` takes them."""
    environment = os.environ | {
        "RAYRIG_TRIAL_DIR": str(trial.dir),
        "RAYRIG_SEED": str(trial.seed),
        "RAYRIG_CHECKPOINT": str(trial.checkpoint),
    }
    try:
        process = subprocess.Popen(
            argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, env=environment
        )
    except OSError as error:
        raise CommandError(f"cannot run {argv[0]}: {error.strerror}") from None
    printed, text = PrintedMetrics(), TextMetrics(sought or {})
    log = Log(lambda line: _report(text.add(line), trial))
    with process:
        try:
            for stream, chunk in _output(process, log.show_unended):
                log.add(stream, chunk)
                for point in printed.add(chunk) if stream == 1 else ():
                    text.leave_to_json(point)
                    _report([point], trial)
                trial.curve.show_draft(text.draft())
        except BaseException as error:
            process.kill()
            log.close()
            if isinstance(error, StopTrial):
                os.write(1, text.sources(is_stopped=True).encode())
            raise
    unended = log.close()
    if process.returncode:
        raise CommandError(f"{argv[0]} {describe_exit(process.returncode)}")
    try:
        metrics = plain_metrics(printed.last_object(), trial.notices)
    except ValueError as error:
        trial.notices[f"the last JSON that it printed gave no metrics, since {error}."] = None
        metrics = {}
    points = [point for line in unended for point in text.add(line)]
    for point in filter(None, [*points, text.last_point()]):
        trial.curve.add(point)
    trial.curve.remove_if_no_points()
    text.leave_to_json(metrics)
    os.write(1, text.sources().encode())
    trial.notices.update(dict.fromkeys(text.notices()))
    return {**metrics, **text.metrics()}


def _report(points: Iterable[Mapping[str, Any]], trial: TrialContext) -> None:
    for point in points:
        with contextlib.suppress(TypeError):  # Its epoch is no number.
            trial.report(**point)


def _output(
    process: subprocess.Popen[bytes], on_pause: Callable[[], None]
) -> Iterator[tuple[int, bytes]]:
    """Ends when the program does, though a child that it left may hold the pipes open."""
    assert process.stdout is not None
    assert process.stderr is not None
    streams = {process.stdout: 1, process.stderr: 2}
    while streams and process.poll() is None:
        for pipe in select.select(list(streams), [], [], 0.05)[0]:
            if chunk := pipe.read(1 << 16):
                yield streams[pipe], chunk
            else:
                del streams[pipe]
        on_pause()
    for pipe in select.select(list(streams), [], [], 0)[0]:
        yield streams[pipe], pipe.read(1 << 20)
