"""Report failed trials as they happen: the first with its traceback, and each error only once."""

import logging
import os
import re
from contextlib import suppress
from pathlib import Path
from textwrap import indent

from mltasks.engine.folder import SweepFolder
from mltasks.record import Attempt
from rayrig_common.messages import without_controls

_log = logging.getLogger(__name__)

_MOST_ERRORS = 10  # The rest are in the results.
_TAIL_BYTES = 1 << 16
_TRACEBACK_LINES, _OTHER_LINES = 40, 8
_WORKING_FOLDER = re.compile(r'(?<=File ")[^"\n]*/slots/\d+/project/')


class Failures:
    def __init__(self, folder: SweepFolder) -> None:
        self._folder = folder
        self._errors: set[str] = set()

    def tell(self, what: str, attempt: Attempt) -> None:
        """`what` is as "Row 2 failed"."""
        error = without_controls(attempt.error or "")
        if error in self._errors or len(self._errors) == _MOST_ERRORS:
            return
        self._errors.add(error)
        log = self._folder.trial(attempt.trial) / "log.txt"
        if len(self._errors) == 1 and (lines := _before_the_error(log, error)):
            _log.warning("%s:\n%s", what, indent("\n".join([*lines, error]), "  "))
        else:
            _log.warning("%s: %s", what, error)

    def lead_up(self, step: str, attempt: Attempt) -> None:
        """For a flow's step of one trial, whose error is told when the step ends."""
        log, error = self._folder.trial(attempt.trial) / "log.txt", attempt.error or ""
        if not self._errors and (lines := _before_the_error(log, error)):
            self._errors.add(error)
            _log.warning("The log of step %s ends:\n%s", step, indent("\n".join(lines), "  "))


def _before_the_error(log: Path, error: str) -> list[str]:
    """The log's last traceback, or else its last lines, less what the error says."""
    text = ""
    with suppress(OSError), log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        text = file.read().decode(errors="replace")
    text = text.rpartition("rayrig: ")[0] or text  # The slot has added the error.
    shown = (line.rstrip().rpartition("\r")[2] for line in text.strip().split("\n"))
    lines = [_WORKING_FOLDER.sub("", without_controls(line))[:300] for line in shown]
    if lines[-1].removeprefix("rayrig: ") in error or lines[-1].endswith(error):
        lines.pop()
    starts = [number for number, line in enumerate(lines) if line.startswith("Traceback (most")]
    if not starts:
        return lines[-_OTHER_LINES:]
    lines, half = lines[starts[-1] :], _TRACEBACK_LINES // 2
    return lines if len(lines) <= _TRACEBACK_LINES else [*lines[:half], "  ...", *lines[-half:]]
