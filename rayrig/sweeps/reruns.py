"""Before finished work is redone: say which files are the cause, and let the user keep it."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Literal

from mltasks.engine.entries import EarlierPlan
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.plan import Plan, Trial, trials_in_words
from mltasks.planning.user_code.paths import as_typed
from mltasks.planning.versions.changes import FileChange
from mltasks.planning.versions.comparison import FINISHED, Comparison, compare
from mltasks.planning.versions.earlier_plans import (
    earlier_plan_of,
    plan_with_history,
    versions_in_use,
)
from mltasks.record import Attempt
from rayrig.formatting import listed
from rayrig.sweeps.inputs import copy_released_inputs
from rayrig_common.errors import InputError
from rayrig_common.messages import counted

_log = logging.getLogger(__name__)

_MOST_FILES = 8

Answer = Literal["run", "keep", "cancel"]
Ask = Callable[[Mapping[Answer, str]], Answer]  # Is given what each possible answer does.


class DeclinedError(InputError):
    """The user has answered a question with "cancel"."""

    def __init__(self) -> None:
        super().__init__("Cancelled. Nothing was started or stopped.")


@dataclass(frozen=True)
class Reruns:
    """What to do about results that changed files have outdated, and about other earlier work."""

    keep_results: bool = False
    ask: Ask | None = None  # None: say so, and run them again.
    retry_failed: bool = False
    retry_cancelled: bool = False

    @property
    def retries(self) -> bool:
        return self.retry_failed or self.retry_cancelled

    def adds_to(self, running: Job, latest: Mapping[str, Attempt]) -> bool:
        """Whether the user asks for a retry that a running job would not make."""
        return bool(self.again(running, latest).items() - running.again.items())

    def again(self, job: Job, latest: Mapping[str, Attempt]) -> dict[str, int]:
        """The attempts that the user asks to have redone, as `Job.again` has them."""
        return {
            attempt.trial: attempt.number
            for attempt in filter(None, (latest.get(trial.id) for trial in job.plan.trials))
            if (self.retry_failed and attempt.ending == "failed")
            or (self.retry_cancelled and attempt.is_cancelled)
        }

    def confirm(self, warning: str) -> None:
        """Tell the user of running work that is about to be ended. Raises DeclinedError."""
        _log.warning("%s", warning)
        if self.ask and self.ask({"run": "go ahead", "cancel": "cancel"}) == "cancel":
            raise DeclinedError

    def vouches(self, outdated: str, changes: Iterable[FileChange], *, runs: bool = False) -> bool:
        """Tell the user of the outdated work, some of which `runs`. Whether it is to be kept."""
        cause = f"{_sentence(changes)}. That outdates {outdated}"
        kept = "the results, and the running trials" if runs else "the results"
        ends = " That ends the running ones." * runs
        if self.keep_results:
            _log.warning("%s, but --keep-results keeps %s.", cause, kept)
            return True
        if self.ask is None:
            again = f"which will run again.{ends} --keep-results would keep {kept}"
            _log.warning("%s, %s.", cause, again)
            return False
        _log.warning("%s.", cause)
        run = "run them again (which ends the running ones)" if runs else "run them again"
        keep = "keep them as they are" if runs else "keep their results"
        answer = self.ask({"run": run, "keep": keep, "cancel": "cancel"})
        if answer == "cancel":
            raise DeclinedError
        return answer == "keep"


class RunHistory:
    """A run folder's plans and results, as a new job finds them."""

    def __init__(
        self, job: Job, folder: SweepFolder, journal: Journal, *, is_running: bool = False
    ) -> None:
        """With `is_running`, the last job is to go on, so a running trial counts as a result."""
        self._job, self._folder = job, folder
        self._latest = latest = journal.latest()
        self._running = {each.trial for each in latest.values() if is_running and not each.ending}
        self._latest |= {trial: replace(latest[trial], ending="done") for trial in self._running}
        self._stored = list(journal.all(EarlierPlan))[::-1]
        self._last_job = last = next(journal.all(Job), None)
        self._last = [earlier_plan_of(last, folder, self._latest, job.plan)] if last else []
        self._pasts = [*self._last, *self._stored]
        self._plan = plan_with_history(job, self._pasts)
        is_behind = not is_running and journal.job_state().ending is None
        self._is_remote = bool(last and last.inventory and is_behind)
        self._comparison = compare(self._plan, self._pasts, self._latest)

    @property
    def outdated(self) -> Set[str]:
        """The trials that `consult` tells of."""
        return self._comparison.stale

    def job(self, *, vouch: bool = False) -> Job:
        """The new job, whose trials have the ids of the results that they keep."""
        found = self._comparison
        if vouch:
            found = compare(self._plan, self._pasts, self._latest, vouch=True)
        return with_plan(self._job, found.plan)

    def entries(self) -> Sequence[EarlierPlan]:
        """To be written along with the new job, which takes the last one's place."""
        return [past.merged_with(self._stored) for past in self._last]

    def versions_in_use(self, plan: Plan) -> Set[str]:
        return versions_in_use(plan, self._pasts, self._latest)

    def keep_released_inputs(self) -> None:
        for past in self._last:
            if past.released and self._last_job and past.plan.version:
                copy_released_inputs(self._folder, self._last_job, past.plan.version)

    def consult(self, reruns: Reruns) -> bool:
        """Say what has changed, and give whether the user vouches for the old results."""
        found = self._comparison
        if found.elsewhere:
            _log.warning(
                "%s. That is taken to affect only the rows or steps that name it, so the results "
                "of %s stay. If those read it too, run them in another folder with --out.",
                _sentence(found.elsewhere),
                counted(len(found.kept), "other trial"),
            )
        if unknown := self._unknown_results():
            _log.warning(
                "The folder has %s from before its last launch by release 0.1.0, which did not "
                "record their parameters. Rows that were left out of that launch run again.",
                counted(unknown, "finished trial"),
            )
        if found.returned:
            _log.warning(
                "The files are as they were before an edit, so the results of %s from then return.",
                counted(len(found.returned), "trial"),
            )
        running = found.stale & self._running
        trials = {t.id: t for past in self._last for t in past.plan.trials if t.id in running}
        outdated = _outdated(found, trials.values(), is_remote=self._is_remote)
        if not outdated:
            return reruns.keep_results
        return reruns.vouches(outdated, found.changes, runs=bool(running))

    def _unknown_results(self) -> int:
        """Those that may belong to rows which the new plan has, and the released one lacks."""
        trials = self._comparison.plan.trials
        for past in self._last:
            if past.released and len(trials) > len(past.plan.trials):
                others = self._latest.keys() - past.numbers.keys() - {each.id for each in trials}
                return sum(self._latest[trial].ending in FINISHED for trial in others)
        return 0


def with_plan(job: Job, plan: Plan) -> Job:
    """An archive has the name of its version, so that a result leads to its files."""
    return replace(job, plan=plan, bundle=plan.version or job.bundle)


def _outdated(found: Comparison, running: Collection[Trial], *, is_remote: bool) -> str:
    finished = len(found.stale) - len(running)
    parts = [counted(finished, "finished trial")] if finished else []
    if running:
        parts.append(trials_in_words(running, "running trial"))
    if is_remote and found.unfinished:
        parts.append(
            f"up to {counted(len(found.unfinished), 'trial')} that the cluster has finished"
        )
    return " and ".join(parts)


def _sentence(changes: Iterable[FileChange]) -> str:
    """Such as `Changed: a.py and b.py; added: c.csv`."""
    ordered = sorted(changes)
    groups = (
        (how, [as_typed(change.name) for change in ordered if change.how == how])
        for how in ("changed", "added", "removed")
    )
    text = "; ".join(f"{how}: {listed(names, _MOST_FILES)}" for how, names in groups if names)
    return text[:1].upper() + text[1:]
