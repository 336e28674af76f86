"""One page of a run folder, made anew as the folder changes and as often as its budget allows."""

import threading
import time
from dataclasses import replace
from typing import Any

from mltasks.engine.entries import from_row
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal, read_record
from mltasks.record import Attempt
from provision.cloud.leases import read_leases
from rayrig.flows.outputs import step_record
from rayrig.flows.table import read_steps
from rayrig.report.flow import flow_page
from rayrig.report.page import Page, without_collecting_garbage
from rayrig.report.run_files import RunFiles, stamp_of
from rayrig.report.run_view import RunView, TrialView
from rayrig.report.sweep import sweep_page
from rayrig.report.trial_files import Curve, read_log_tail
from rayrig.watching.budget import Budget
from rayrig.watching.changes import Change, Revisions
from rayrig.watching.status import Status
from rayrig_common.errors import InputError

_CLOCK_SECONDS = 5  # With no other news, running trials' bars grow this often.
_LOG_BYTES = 32_000


class LiveReport:
    """Of the folder's sweep or flow, or of the sweep that is one step of its flow.

    Running trials' curves have a budget of their own, since they change most and cost least.
    """

    def __init__(self, folder: SweepFolder, step: str | None, status: Status) -> None:
        self._folder, self._step = folder, step
        self._files, self._revisions = RunFiles(folder.root), Revisions()
        self._page_budget, self._curve_budget = Budget(), Budget()
        self._lock = threading.Lock()
        self._growing: dict[str, Curve] = {}
        self._now = 0.0
        self._rebuild(status, self._sources(status))
        self._publish()

    def html(self, status: Status) -> str:
        with self._lock:
            self._refresh(status)
            page, data = self._page, {**self._revisions.data, "revision": self._revisions.number}
        return page.live(data)

    def news(self, revision: int, status: Status) -> tuple[int, list[Change], float]:
        """The latest revision, the changes that lead to it, and the seconds until the next."""
        with self._lock:
            self._refresh(status)
            wait = self._page_budget.wait(status.pace.page)
            return self._revisions.number, self._revisions.since(revision), wait

    def hurry(self) -> None:
        """For the outcome of something that the reader has done."""
        with self._lock:
            self._page_budget.refill()

    def find(self, trial: str) -> tuple[int, TrialView]:
        """A trial by its id, as it was at that row of the journal."""
        seq, trials = self._trials_at
        if trial not in trials:
            raise InputError("This trial is not in the plan.")
        return seq, trials[trial]

    def log(self, trial: str) -> str:
        """The end of its latest attempt's log, which may be newer than the page."""
        seq, view = self.find(trial)
        with Journal(self._folder) as journal:
            rows = (row for row in journal.rows_after(seq) if row.key.startswith(f"{trial}/"))
        newer = (entry for entry in map(from_row, rows) if isinstance(entry, Attempt))
        attempts = [*view.attempts, *newer]
        return read_log_tail(self._folder, attempts[-1], _LOG_BYTES) if attempts else ""

    def _refresh(self, status: Status) -> None:
        if not self._page_budget.wait(status.pace.page):
            with self._page_budget.spending():
                sources = self._sources(status)
                is_old = not status.has_ended and time.monotonic() > self._built + _CLOCK_SECONDS
                if sources != self._built_from or is_old:
                    self._rebuild(status, sources)
                    self._publish()
        if self._running and not self._curve_budget.wait(status.pace.curves):
            with self._curve_budget.spending():
                self._publish()

    def _sources(self, status: Status) -> tuple[int, object]:
        """The journal's last row, and the state of all that changes without one."""
        with Journal(self._folder) as journal:
            seq = journal.last_seq()
        outputs = stamp_of(self._folder.root / "report.html")
        return seq, (status.has_ended, self._files.traces_stamp(), outputs)

    def _rebuild(self, status: Status, sources: tuple[int, object]) -> None:
        self._now = status.now or self._now
        with without_collecting_garbage():
            self._page, run = self._make_page(status)
        self._data = {**self._page.data, "kind": self._page.template, "markup": self._page.markup()}
        self._built, self._built_from = time.monotonic(), sources
        self._trials_at = sources[0], {view.trial.id: view for view in run.trials}
        self._goal = run.goal.metric if run.goal else None
        self._running: list[TrialView] = run.running if "trials" in self._data else []

    def _make_page(self, status: Status) -> tuple[Page, RunView]:
        root = self._folder.root
        record = read_record(root)
        steps = read_steps(root) if record.plan.steps else []
        self.subject = "flow" if steps else "sweep"
        if self._step is not None:
            found = (each for each in steps if each.step.name == self._step and each.step.grid)
            if (state := next(found, None)) is None:
                raise InputError(f"{root} has no step of that name with a grid.")
            record = step_record(state, record)
        run = RunView.of(record, [] if steps else read_leases(root), self._now)
        run = replace(run, is_collecting=not status.has_ended or self._files.is_collecting())
        if record.plan.steps:
            return flow_page(self._files, run, steps), run
        return sweep_page(self._files, record, run), run

    def _publish(self) -> None:
        """A trial that has ended since the page was made has no live curve, and keeps its last."""
        curves = {
            view.trial.id: self._files.excerpt(view, self._goal, len(self._running)).curve
            for view in self._running
        }
        self._growing = {key: new or self._growing.get(key, {}) for key, new in curves.items()}
        data: dict[str, Any] = {**self._data, "growing": self._growing}
        self._revisions.update(data)
