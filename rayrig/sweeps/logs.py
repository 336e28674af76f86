"""`logs`: the output of a sweep's trials, from the run folder, which is kept up to date."""

import logging
import shlex
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from mltasks.engine.entries import JobState, from_row
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal, is_unconfirmed
from mltasks.record import Attempt
from mltasks.s3.address import address_of
from rayrig.formatting import listed
from rayrig.scaling.study import is_study
from rayrig.sweeps.log_lines import Output
from rayrig.sweeps.log_reader import LogReader
from rayrig.sweeps.running import Labels
from rayrig.sweeps.s3 import viewed_folder
from rayrig.sweeps.updater import Updater, kept_up_to_date
from rayrig.sweeps.which import trials_named
from rayrig_common.errors import InputError, RayrigError
from rayrig_common.messages import without_controls

_log = logging.getLogger(__name__)

_RUNNING_LINES = 10  # Of each trial, where none is named.
_POLL_SECONDS = 0.2
_BUSY_SHARE = 0.02  # Of the time, for looking at many logs, unless that makes them later than
_LONGEST_PAUSE = 0.6  # this.
_RETRY_SECONDS = 600


@contextmanager
def open_logs(path: Path, which: Sequence[str], tail: int | None) -> Iterator["Logs"]:
    """Raises InputError for a folder that holds no sweep, or a name that fits no trial."""
    if is_study(path):
        raise InputError(
            f"{path} is a scaling study. Name one of its runs: a folder in {path}/runs."
        )
    with viewed_folder(path, _is_log) as here, Journal(SweepFolder(here.resolve())) as journal:
        yield Logs(journal, which, tail, str(address_of(path) or path))


def _is_log(name: str) -> bool:
    return Path(name).match("log*.txt")


class Logs:
    """Those of the named trials, with their lost attempts, or else those of all that run."""

    def __init__(self, journal: Journal, which: Sequence[str], tail: int | None, name: str) -> None:
        """`name` is the run folder as the user has named it."""
        if tail is not None and tail < 0:
            raise InputError(f"--tail must be 0 or more, not {tail}.")
        self._journal, self._folder, self._name = journal, journal.folder, name
        self._tail = _RUNNING_LINES if tail is None and not which else tail
        self._take(journal.job())
        self._named = dict.fromkeys(trial.id for trial in trials_named(self._job.plan, which))
        self._latest: dict[str, Attempt] = {}  # Of the named trials.
        self._readers: dict[tuple[str, int], LogReader] = {}
        self._unended: dict[LogReader, str] = {}  # For each attempt that runs.
        self._seq, self._has_ended = 0, False

    @property
    def is_of_one_trial(self) -> bool:
        return len(self._named) == 1

    def read(self, *, follow: bool) -> Generator[Output, None, None]:
        """Raises RayrigError, after all that there is here, if the cluster may have more."""
        attempts = self._look()
        if self._is_complete():
            yield from self._begin(attempts, follow=False)
            return
        with kept_up_to_date(self._folder) as updater:
            updater.wait_until_current()
            yield from self._begin(self._look(), follow=follow)
            if follow:
                yield from self._follow(updater)
            elif problem := updater.problem:
                raise RayrigError(f"{problem}\nThe logs show what had been fetched before.")

    def _take(self, job: Job) -> None:
        self._job, self._labels = job, Labels(job.plan)

    def _look(self) -> list[Attempt]:
        """The attempts to begin with."""
        self._seq = 0
        found = list(self._new_attempts())
        attempts = [
            replace(each, ending=None) if is_unconfirmed(each) and self._may_run(each) else each
            for each in found
            if each.trial in self._labels
        ]
        if not self._named:
            running = (each for each in attempts if each.ending is None)
            return sorted(running, key=lambda each: self._labels.trial(each.trial).row)
        self._latest = {each.trial: each for each in attempts}
        order = {trial: place for place, trial in enumerate(self._named)}
        shown = (a for a in attempts if a.ending == "lost" or a is self._latest[a.trial])
        return sorted(shown, key=lambda each: (order[each.trial], each.number))

    def _may_run(self, attempt: Attempt) -> bool:
        return not self._has_ended and attempt.started >= self._job.requested

    def _is_complete(self) -> bool:
        """Whether no more output is to come."""
        if self._has_ended or not self._named:
            return self._has_ended
        planned = (trial for trial in self._named if trial in self._labels)
        return not self._unended and all(self._job.is_result(self._latest.get(t)) for t in planned)

    def _begin(self, attempts: list[Attempt], *, follow: bool) -> Iterator[Output]:
        for attempt in attempts:
            yield from self._take_in(attempt, self._tail)
        started = {trial for trial, attempt in self._latest.items() if attempt.node}
        if unstarted := [self._labels[trial] for trial in self._named if trial not in started]:
            waiting = f"{'has' if len(unstarted) == 1 else 'have'} not started yet"
            why = "did not run" if self._is_complete() else waiting
            _log.warning("There is no log of %s, which %s.", listed(unstarted), why)
        elif not attempts and self._has_ended:
            first = self._job.plan.trials[0]
            example = shlex.join([self._name, first.step or str(first.row)])
            _log.warning(
                "The %s has ended, so no trial is running. Name one to see its log, as in "
                "`rayrig logs %s`.",
                "flow" if first.step else "sweep",
                example,
            )
        elif not attempts:
            _log.warning("No trial is running now.%s", " Waiting for one." if follow else "")
        if not attempts and (waits_for := self._journal.job_state().waits_for):
            _log.warning("The cores are taken. %s", waits_for)

    def _follow(self, updater: Updater) -> Iterator[Output]:
        failing_since: float | None = None
        while not self._is_complete():
            began = time.thread_time()
            yield from self._news()
            if (problem := updater.problem) is None:
                if failing_since is not None:
                    _log.info("The sweep is heard from again.")
                failing_since = None
            elif failing_since is None:
                failing_since = time.monotonic()
                _log.warning("%s Waiting; Ctrl-C gives up.", problem)
            elif time.monotonic() > failing_since + _RETRY_SECONDS:
                raise RayrigError(problem)
            pause = (time.thread_time() - began) / _BUSY_SHARE
            time.sleep(min(max(_POLL_SECONDS, pause), _LONGEST_PAUSE))

    def _news(self) -> Iterator[Output]:
        for attempt in self._new_attempts():
            if self._named:
                self._latest[attempt.trial] = attempt
            yield from self._take_in(attempt, None)
        for reader in list(self._unended):
            yield from self._output(reader, reader.lines())

    def _new_attempts(self) -> Iterator[Attempt]:
        """Those that are asked for. It takes in the other new rows on its way."""
        for row in self._journal.rows_after(self._seq):
            self._seq = row.seq or self._seq
            match None if row.kind == "past" else from_row(row):
                case Attempt() as attempt if not self._named or attempt.trial in self._named:
                    yield attempt
                case Job() as job:
                    self._take(job)
                case JobState() as job_state:
                    self._has_ended = job_state.ending is not None

    def _take_in(self, attempt: Attempt, tail: int | None) -> Iterator[Output]:
        key = (attempt.trial, attempt.number)
        reader = self._readers.setdefault(key, LogReader(self._folder, attempt))
        reader.update(attempt)
        batches = reader.lines() if tail is None else iter([reader.last_lines(tail)])
        yield from self._output(reader, batches)
        if attempt.ending == "lost":  # Its reader stays, since its node may yet deliver it.
            line = f"rayrig: attempt {attempt.number} on {attempt.node} ends here: {attempt.error}"
            yield Output(attempt, self._labels[attempt.trial], without_controls(line).split("\n"))
        elif attempt.ending:
            del self._readers[key]

    def _output(self, reader: LogReader, batches: Iterator[list[str]]) -> Iterator[Output]:
        attempt, shown = reader.attempt, self._unended.pop(reader, "")
        label = self._labels[attempt.trial]
        for lines in filter(None, batches):
            shown = ""
            yield Output(attempt, label, lines)
        unended = "" if attempt.ending else reader.unended()
        if not attempt.ending:
            self._unended[reader] = unended
        if unended != shown:
            yield Output(attempt, label, (), unended)
