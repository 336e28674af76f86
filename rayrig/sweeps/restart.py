"""What a running job cannot take up, so that a new one must replace it; and saying so first."""

from collections.abc import Iterator
from dataclasses import fields

from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.plan import Plan, Trial, trials_in_words
from rayrig.formatting import listed
from rayrig.sweeps.reruns import Reruns

# The scheduler alone acts on these. The others reach the slots, or decide what a result holds.
_LIVE_RULES = ("deadline", "retries", "max_fails")
_FLAGS = {"goal": "--metric", "variables": "--env", "captures": "--capture"}


def obstacles(earlier: Job, job: Job) -> list[str]:
    """The changes that the earlier job cannot take up while it runs, as a user would name them."""
    return [*_in_plan(earlier, job), *_in_rules(earlier, job)]


def running_trials(journal: Journal) -> list[Trial]:
    running = {trial for trial, attempt in journal.latest().items() if attempt.ending is None}
    return list({t.id: t for t in journal.job().plan.trials[::-1] if t.id in running}.values())


def why_restart(earlier: Job, job: Job) -> str:
    if not earlier.takes_requests:
        return "An earlier release of rayrig started this sweep, so it has to start anew"
    if changes := obstacles(earlier, job):
        return f"A change of {listed(changes)} needs a new start"
    return "This change needs a new start"


def confirm_restart(earlier: Job, job: Job, journal: Journal, reruns: Reruns) -> None:
    """Raises InputError if the user would rather have the running trials go on."""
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
    if job.plan.steps:
        live = {"deadline"}
    for name in (each.name for each in fields(Rules) if each.compare and each.name not in live):
        if getattr(old, name) != getattr(new, name):
            yield _FLAGS.get(name, f"--{name.replace('_', '-')}")
