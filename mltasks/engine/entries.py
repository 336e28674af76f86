"""The kinds of thing that a journal holds, and their stored form."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple, Self

import msgspec

from mltasks.engine.job import Job
from mltasks.ids import content_id
from mltasks.plan import Plan
from mltasks.record import Attempt, Launch


@dataclass(frozen=True)
class JobState:
    """The time left for the current job, or how it ended."""

    seconds_left: float | None = None
    # Refused: a trial fits no node. Broken: the scheduler could not go on.
    ending: Literal["complete", "stopped", "deadline", "max_fails", "refused", "broken"] | None = (
        None
    )
    problem: str | None = None
    waits_for: str | None = None  # In a sentence, while other sweeps keep all its trials waiting.


@dataclass(frozen=True)
class Notice:
    """Something that happened which the user should know of."""

    time: float
    message: str
    event: str | None = None  # In a few words, if `--notify` is to tell of it.


Level = Literal["success", "warning", "failure"]  # As Apprise names them.


@dataclass(frozen=True)
class Notification:
    """What `--notify` has sent, or tried to."""

    END: ClassVar = "end"  # As an event.

    job: str
    events: tuple[str, ...]  # No other notification of the job has one of them.
    title: str
    body: str
    level: Level
    unreached: tuple[int, ...] = ()  # The destinations that the head cannot connect to, from 0.
    is_settled: bool = False  # Whether each has taken it, or has failed to.


@dataclass(frozen=True)
class Reply:
    """The scheduler has carried out a request, or refused it. See `requests`."""

    request: str
    refusal: str | None = None
    cancelled: tuple[str, ...] = ()  # The trials that it has ended so.


@dataclass(frozen=True)
class EarlierPlan:
    """A plan that another has replaced, and the attempts that held for its files."""

    plan: Plan
    numbers: Mapping[str, int]  # Of each trial's latest attempt, at that time.
    released: bool = False  # Whether release 0.1.0 made it.

    @classmethod
    def of(cls, plan: Plan, latest: Mapping[str, Attempt], *, released: bool = False) -> Self:
        """A plan for which all of its trials' attempts hold."""
        numbers = {trial.id: latest[trial.id].number for trial in plan.trials if trial.id in latest}
        return cls(replace(plan, files={}, notices=(), stored={}, private={}), numbers, released)

    @property
    def name(self) -> str:
        """The same for plans that differ only in their rows."""
        plan = self.plan
        parts = [plan.manifest, plan.trainer, [step.key for step in plan.steps], self.released]
        return content_id(msgspec.to_builtins(parts))

    def merged_with(self, stored: Iterable[Self]) -> Self:
        """Joined with the entry that it replaces, less a sweep's trials that never started."""
        name = self.name
        same = next((each for each in stored if each.name == name), self)
        numbers = {**same.numbers, **self.numbers}
        own = {trial.id for trial in self.plan.trials}
        trials = [*self.plan.trials, *(each for each in same.plan.trials if each.id not in own)]
        trials = [trial for trial in trials if trial.step or trial.id in numbers]
        return replace(self, plan=replace(self.plan, trials=trials), numbers=numbers)


JournalEntry = Job | Launch | Attempt | JobState | Notice | Notification | EarlierPlan | Reply

# Journals store these names, so they stay when a class is renamed.
KINDS: dict[str, type[JournalEntry]] = {
    "job": Job,
    "launch": Launch,
    "attempt": Attempt,
    "pulse": JobState,
    "notice": Notice,
    "notification": Notification,
    "past": EarlierPlan,
    "reply": Reply,
}
KIND_OF: dict[type, str] = {cls: kind for kind, cls in KINDS.items()}


class Row(NamedTuple):
    """A stored entry. It replaces any earlier row of the same kind and key."""

    seq: int | None  # None until the journal has numbered it.
    kind: str
    key: str
    body: str


def to_row(entry: JournalEntry) -> Row:
    # The standard library writes the JSON because it keeps NaN, which a metric may be.
    body = json.dumps(msgspec.to_builtins(entry), separators=(",", ":"))
    return Row(None, KIND_OF[type(entry)], _key(entry), body)


def from_row(row: Row) -> JournalEntry:
    entry: JournalEntry = msgspec.convert(json.loads(row.body), KINDS[row.kind])
    return entry


def _key(entry: JournalEntry) -> str:
    match entry:
        case Attempt():
            return f"{entry.trial}/{entry.number}"
        case Launch():
            return repr(entry.scheduling)
        case Notice():
            return f"{entry.time!r} {entry.message}"
        case Notification():
            return f"{entry.job} {entry.events[0]}"
        case EarlierPlan():
            return entry.name
        case Reply():
            return entry.request
        case Job() | JobState():
            return "current"
