"""`cancel`: end some trials of a running sweep as `stopped`. The others run on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mltasks.engine.job import Job
from mltasks.engine.requests import Cancel, job_as_asked
from mltasks.plan import Trial, trials_in_words
from mltasks.record import Attempt, status_of
from rayrig.sweeps.outputs import write_outputs
from rayrig.sweeps.run_folder import is_followed
from rayrig.sweeps.running_job import NOT_YET, refuse_if_ended, running_job
from rayrig.sweeps.which import trials_named
from rayrig_common.errors import InputError
from rayrig_common.messages import counted

_WISH = "no trial can be cancelled"


@dataclass(frozen=True)
class Cancellation:
    trials: Sequence[Trial]  # Those that were ended, or that will be.
    is_pending: bool  # The scheduler has the request, and is yet to carry it out.
    message: str


def cancel(folder: Path, which: Sequence[str]) -> Cancellation:
    """Returns when the trials have ended. One that has finished keeps its result."""
    with running_job(folder, _WISH) as running:
        journal = running.journal
        job = job_as_asked(journal)
        named, latest = trials_named(job.plan, which), journal.latest()
        _refuse_plain_steps(job, named)
        missing = {trial.id for trial in job.missing(latest)}
        trials = [trial for trial in named if trial.id in missing]
        if trials:
            if (reply := running.send(Cancel(tuple(trial.id for trial in trials)))) is None:
                refuse_if_ended(journal, _WISH)
                return Cancellation(trials, True, NOT_YET)
            ended, latest = set(reply.cancelled), journal.latest()
            trials = [trial for trial in trials if trial.id in ended]
        if not is_followed(journal.folder):
            write_outputs(journal.folder)
    return Cancellation(trials, False, _message(job, trials, named, latest))


def _refuse_plain_steps(job: Job, trials: Sequence[Trial]) -> None:
    for step in job.plan.steps:
        if step.grid is None and any(trial.step == step.name for trial in trials):
            raise InputError(
                f"Step {step.name} is no sweep, and later steps need all of its outputs. Only the "
                "trials of a sweep can be cancelled. `rayrig stop` ends the flow."
            )


def _message(
    job: Job, trials: Sequence[Trial], named: Sequence[Trial], latest: Mapping[str, Attempt]
) -> str:
    sentences = [f"Cancelled {trials_in_words(trials)}." if trials else "Nothing was cancelled."]
    cancelled = {trial.id for trial in trials}
    others = Counter(status_of(latest.get(each.id)) for each in named if each.id not in cancelled)
    if others:
        how = ", ".join(f"{count:,} {status}" for status, count in others.items())
        sentences.append(f"{counted(others.total(), 'trial')} had already ended: {how}.")
    if trials and not job.plan.steps:
        sentences.append("To run cancelled trials again, add --retry-cancelled to `rayrig sweep`.")
    return " ".join(sentences)
