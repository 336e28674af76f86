"""What the notifications say."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from mltasks.engine.entries import JobState, Level, Notice, Notification
from mltasks.engine.job import Job
from mltasks.engine.steps.state import step_states
from mltasks.goal import Goal
from mltasks.record import Record
from mltasks.results.labels import Descriptions
from mltasks.results.ranking import Ranked, parameters_of
from mltasks.results.trial_results import ranking_of
from rayrig_common.messages import counted, listing, roughly, rounded

_ENDINGS: dict[str | None, tuple[str, Level]] = {
    "complete": ("finished", "success"),
    "deadline": ("ended at its deadline", "warning"),
    "max_fails": ("ended by failures", "failure"),
    "refused": ("could not start", "failure"),
    "broken": ("broke off", "failure"),
}
_LONGEST_ERROR = 300


def of_end(job: Job, job_state: JobState, record: Record, now: float) -> Notification:
    what, level = _ENDINGS[job_state.ending]
    counts, lines = _flow(job, record) if job.plan.steps else _sweep(job, record)
    if counts["failed"] and level == "success":
        what = "finished with failures"
        level = "warning" if counts["done"] else "failure"
    total = counted(counts.total(), "step" if job.plan.steps else "trial")
    each = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
    lines = [f"{total}: {each}.", *lines]
    if job_state.problem:
        lines.append(_short(job_state.problem))
    lines.append(_how_to_fetch(job))
    if job.rules.expires and now < job.rules.expires:
        lines.append(f"The reservation ends in {roughly(job.rules.expires - now)}.")
    return Notification(
        job.id, (Notification.END,), f"{_name(job)} {what}", "\n".join(lines), level
    )


def of_notices(job: Job, notices: Sequence[Notice]) -> Notification:
    """One for all, since a rack's nodes are lost together."""
    told = {notice.event: notice.message for notice in notices if notice.event}
    title, body = f"{_name(job)}: {listing(told, 3)}", "\n".join(list(told.values())[:10])
    return Notification(job.id, tuple(told), title, body, "warning")


def of_expiry(job: Job, event: str, seconds: float, *, has_ended: bool) -> Notification:
    title = f"{_name(job)}: the reservation ends in {roughly(seconds)}"
    state = "has ended" if has_ended else "has not ended yet"
    body = (
        f"The {'flow' if job.plan.steps else 'sweep'} {state}. The head holds results that are "
        f"not fetched, and they will be lost with it.\n{_how_to_fetch(job)}"
    )
    return Notification(job.id, (event,), title, body, "warning")


def _sweep(job: Job, record: Record) -> tuple[Counter[str], list[str]]:
    latest = record.latest()
    results = [attempt for attempt in latest.values() if job.is_result(attempt)]
    counts = Counter({"done": 0, "failed": 0})
    counts.update(str(attempt.ending) for attempt in results)
    counts["pending"] = job.wanted(latest)
    lines = []
    if record.goal and (ranking := ranking_of(record)):
        lines.append(f"Best: {_best(ranking[0], record.goal, record.plan.labels)}.")
    if failure := next((each for each in results if each.ending == "failed"), None):
        trial = next(trial for trial in record.plan.trials if trial.id == failure.trial)
        which = Descriptions.of(record.plan).with_row(trial)
        lines.append(f"{which} failed: {_short(failure.error or '')}")
    return counts, lines


def _flow(job: Job, record: Record) -> tuple[Counter[str], list[str]]:
    states = step_states(job, record.latest()).values()

    def lines() -> Iterator[str]:
        for state in states:
            name = state.step.name
            if state.ranking and state.goal:
                yield f"Best of {name}: {_best(state.ranking[0], state.goal, state.step.labels)}."
            if state.status == "failed":
                yield f"Step {name} failed: {_short(state.error or '')}"

    counts = Counter[str]("done" if state.is_finished else state.status for state in states)
    return counts, list(lines())


def _best(best: Ranked, goal: Goal, labels: Sequence[str]) -> str:
    """With its parameters, since the reader does not have the grid at hand."""
    values = parameters_of(best.best, labels).items()
    given = listing(f"{name}={value}" for name, value in values if value is not None)
    text = f"{goal.metric} {rounded(best.mean)} ({goal.way}) in row {best.best.row}"
    text += f", with {given}" * bool(given)
    if best.incomplete:
        return f"{text}; from only {best.incomplete} seeds"
    return f"{text}; the mean of {len(best.values)} seeds" if len(best.values) > 1 else text


def _how_to_fetch(job: Job) -> str:
    return f"For the results: rayrig attach {shlex.quote(job.home)}"


def _name(job: Job) -> str:
    return f"{'Flow' if job.plan.steps else 'Sweep'} {Path(job.home).name}"


def _short(error: str) -> str:
    return textwrap.shorten(error, _LONGEST_ERROR, placeholder=" ...")


def out_of_reach(names: Sequence[str], machine: str | None, *, is_followed: bool = True) -> str:
    """The warning that the head cannot connect to these services. None is this machine."""
    fact = f"--notify: {machine or 'this machine'} cannot reach {listing(names)}."
    if machine is None:
        return f"{fact} Each notification is still tried, and a notice says if it fails."
    instead = (
        "The command that started the sweep sends the notifications instead, for as long as it "
        "follows the sweep."
        if is_followed
        else "No notification will arrive unless that changes. Without --detach, this machine "
        "sends them instead."
    )
    return f"{fact} {instead} The sweep itself is not affected."
