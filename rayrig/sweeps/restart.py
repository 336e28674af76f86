"""A change that a running job cannot take up: what counts as one, and stopping the job for it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, replace

from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.engine.policy.autoscaling import is_timed
from mltasks.plan import Plan, Trial, trials_in_words
from rayrig.backends import open_backend
from rayrig.backends.base import Backend, JobGoneError
from rayrig.formatting import listed
from rayrig.sweeps.follow import collect_and_release, give_up
from rayrig.sweeps.reruns import DeclinedError, Reruns
from rayrig_common.errors import InputError, RayrigError

_log = logging.getLogger(__name__)

# The scheduler alone acts on these. The others reach the slots, or decide what a result holds.
_LIVE_RULES = ("deadline", "retries", "max_fails")
_FLAGS = {
    "goal": "--metric",
    "second_goal": "--metric",
    "variables": "--env",
    "captures": "--capture",
}


class StillRunningError(InputError):
    """Leaving out -i would have moved a live sweep from its cluster to this machine."""


def obstacles(earlier: Job, job: Job) -> list[str]:
    """The changes that the earlier job cannot take up while it runs, as a user would name them."""
    return list(dict.fromkeys([*_in_plan(earlier, job), *_in_rules(earlier, job)]))


def running_trials(journal: Journal) -> list[Trial]:
    running = {trial for trial, attempt in journal.latest().items() if attempt.ending is None}
    return list({t.id: t for t in journal.job().plan.trials[::-1] if t.id in running}.values())


def why_restart(earlier: Job, job: Job) -> str:
    if not earlier.takes_requests:
        return "An earlier release of rayrig started this sweep, so it has to start anew"
    if changes := obstacles(earlier, job):
        return f"A change of {listed(changes)} needs a new start"
    return "This change needs a new start"


def stop_earlier(
    earlier: Job, job: Job, ready: Callable[[], Backend], reruns: Reruns, journal: Journal
) -> None:
    """Stop the folder's earlier job and fetch its results, so that none is computed twice."""
    folder = journal.folder

    def close_at(backend: Backend) -> None:
        backend.fetch(earlier, journal)
        if earlier.inventory and not job.inventory and journal.job_state().ending is None:
            raise StillRunningError(
                f"The sweep in {folder.root} is still running on {earlier.inventory}. Follow it "
                "with `rayrig attach`, or end it with `rayrig stop` before moving it here."
            )
        _confirm(earlier, job, journal, reruns)
        backend.stop(earlier, folder)
        backend.follow(earlier, journal, lambda: None)
        collect_and_release(backend, earlier, journal)

    here = ready()  # Nothing is stopped for the sake of a job that cannot start.
    if bool(earlier.inventory) == bool(job.inventory):  # Even two lists may name one head.
        with suppress(JobGoneError):
            return close_at(here)
    if earlier.inventory != job.inventory:
        try:
            return close_at(open_backend(earlier.inventory))
        except (StillRunningError, DeclinedError):
            raise
        except RayrigError as error:
            _log.warning("The sweep's earlier cluster has nothing more to give: %s", error)
    return give_up(journal)


def _confirm(earlier: Job, job: Job, journal: Journal, reruns: Reruns) -> None:
    """Raises DeclinedError if the user would rather have the running trials go on."""
    if journal.job_state().ending is None and (trials := running_trials(journal)):
        reruns.confirm(
            f"{why_restart(earlier, job)}. That ends {trials_in_words(trials, 'running trial')}."
        )


def _in_plan(earlier: Job, job: Job) -> Iterator[str]:
    old, new = earlier.plan, job.plan
    if earlier.inventory != job.inventory:
        yield "-i"
    if list(old.steps) != list(new.steps):
        yield "the flow's steps"
    elif old.trainer.kind != new.trainer.kind:
        yield "the kind of trainer"
    if is_timed(job) and not is_timed(earlier):  # It has to wait for an empty cluster.
        yield "the column `alone`"
    if _environment(old) != _environment(new):
        yield "the trials' environment"
    before, now = _private_files(old), _private_files(new)
    yield from sorted({name for name, _ in before.items() ^ now.items()})
    if new.stored and not earlier.private:  # It has no private place for their links.
        yield "the files in S3"


def _environment(plan: Plan) -> str | None:
    return plan.requirements.digest if plan.requirements else None


def _private_files(plan: Plan) -> dict[str, str | None]:
    return {name: plan.manifest.digests.get(name) if plan.manifest else "" for name in plan.private}


def _in_rules(earlier: Job, job: Job) -> Iterator[str]:
    old, new, live = earlier.rules, job.rules, set(_LIVE_RULES)
    if old.search and new.search:
        live.add("search")
    if not (old.asha or job.plan.trainer.kind == "command"):
        live.add("goal")
    if new.sought(job.plan.trainer) == replace(new, second_goal=old.second_goal).sought(
        job.plan.trainer
    ):
        live.add("second_goal")  # The slots need not look for another name in a command's text.
    if job.plan.steps:
        live = {"deadline"}
    for name in (each.name for each in fields(Rules) if each.compare and each.name not in live):
        if getattr(old, name) != getattr(new, name):
            yield _FLAGS.get(name, f"--{name.replace('_', '-')}")
