"""What the pages of one run folder ask for. While none asks, nothing is fetched or computed."""

import logging
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from rayrig.sweeps.cancel import cancel
from rayrig.sweeps.updater import Updater, kept_up_to_date
from rayrig.watching.budget import Pace
from rayrig.watching.changes import Change
from rayrig.watching.live_report import LiveReport
from rayrig.watching.status import Status, Tone

_log = logging.getLogger(__name__)

_IDLE_SECONDS = (
    20  # An open page asks every few seconds at least, and one in a hidden tab not at all.
)


@dataclass(frozen=True)
class News:
    revision: int
    changes: list[Change]
    wait: float  # Seconds before more than curves and logs can change again.
    tone: Tone
    status: str
    has_ended: bool
    pace: Pace


class Watcher:
    """`step` names a sweep within a flow, and is None for the folder's own page."""

    def __init__(self, folder: SweepFolder) -> None:
        self._folder = folder
        self._lock, self._building = threading.Lock(), threading.Lock()
        self._reports: dict[str | None, LiveReport] = {}
        self._following = ExitStack()
        self._updater: Updater | None = None
        self._asked_at = 0.0
        self._told: str | None = None
        with Journal(folder) as journal:
            journal.job()  # Refuses what is no run folder, before any page is asked for.

    def html(self, step: str | None) -> str:
        return self._report(step).html(self._status())

    def news(self, step: str | None, revision: int) -> News:
        report, status = self._report(step), self._status()
        found = report.news(revision, status)
        return News(*found, *status.line(report.subject), status.has_ended, status.pace)

    def log(self, step: str | None, trial: str) -> str:
        return self._report(step).log(trial)

    def cancel(self, step: str | None, trial: str) -> str:
        """Gives a sentence on what came of it."""
        report = self._report(step)
        report.find(trial)  # `cancel` would also take rows.
        message = cancel(self._folder.root, [trial]).message
        _log.info("%s", message)
        report.hurry()
        return message

    def rest_if_idle(self) -> None:
        if time.monotonic() > self._asked_at + _IDLE_SECONDS:
            self.rest()

    def rest(self) -> None:
        """Leave the head alone until a page asks again."""
        with self._lock:
            self._updater = None
            self._following.close()

    def _report(self, step: str | None) -> LiveReport:
        with self._building:
            if step not in self._reports:
                self._reports[step] = LiveReport(self._folder, step, self._status())
            return self._reports[step]

    def _status(self) -> Status:
        with self._lock, Journal(self._folder) as journal:
            self._asked_at = time.monotonic()
            if self._updater is None:
                following = kept_up_to_date(self._folder, with_traces=True)
                self._updater = self._following.enter_context(following)
            status = Status.of(journal.job_state(), self._updater)
            if status.problem and status.problem != self._told:
                _log.warning("%s", status.problem)
            self._told = status.problem
        return status
