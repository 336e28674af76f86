"""What a sweep has done. The journal stores these types, so a new field needs a default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal

from mltasks.goal import Goal
from mltasks.plan import Plan, Value

# A lost attempt was cut short by its node or by `stop`, through no fault of the trial.
Ending = Literal["done", "failed", "stopped", "lost"]
Status = Literal["done", "failed", "stopped", "running", "pending"]

CANCELLED = "cancelled"  # The error of an attempt that `rayrig cancel` has stopped.

# Two readings of one kernel's start differ by less. Two kernels' starts all but never do.
_SAME_BOOT_NANOSECONDS = 5_000


@dataclass(frozen=True, slots=True)
class Usage:
    """What an attempt's processes consumed, children included."""

    cpu_seconds: float  # Without its warm-up's.
    peak_memory_mb: float
    read_bytes: int
    written_bytes: int


@dataclass(frozen=True, slots=True)
class Warmup:
    """Work that falls to whichever attempt comes first, and that later ones are spared."""

    import_cpu_seconds: float = 0  # Before the attempt started: Python's start and the imports.
    seconds: float = 0  # Within the attempt, in `trial.warmup()`: compiling and filling caches.
    cpu_seconds: float = 0  # In those seconds.


@dataclass(frozen=True, slots=True)
class Inherited:
    """The first epochs of an attempt, if shorter trials have trained them, and what they took."""

    epochs: int = 0
    seconds: float = 0
    cpu_seconds: float = 0


@dataclass(frozen=True, slots=True)
class EnergyReading:
    """A device's counter of joules, at an attempt's start and at its end."""

    kind: Literal["cpu", "gpu"]
    device: str  # Tells a node's GPUs apart. Its processors count as one.
    before: float
    after: float
    is_exclusive: bool  # Whether the attempt had reserved all of the device.


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try at running a trial. Times are Unix seconds on the head's clock."""

    trial: str
    number: int  # From 1.
    node: str  # Empty for a trial that was cancelled while it waited.
    slot: int  # From 0 on each node.
    cpus: float  # Reserved.
    started: float
    finished: float | None = None  # None, as is the ending, while it runs.
    ending: Ending | None = None
    error: str | None = None
    metrics: Mapping[str, Value] = field(default_factory=dict)
    usage: Usage | None = None
    startup_seconds: float = 0  # Before `started`: making a process, and importing the trainer.
    transfer_seconds: float = 0  # After `finished`: sending its files to the head.
    moved_bytes: int = 0  # In a flow: the inputs that were fetched for it, and the files it sent.
    version: str | None = None  # Of the plan whose files it ran with.
    packages: str | None = None  # Names what was installed: see `Machine.packages`.
    notices: Sequence[str] = ()  # Worth telling the user, but no reason to fail.
    left: Sequence[str] = ()  # The files of its working folder that did not come back.
    rungs: Sequence[tuple[int, Mapping[str, Value]]] = ()  # Each that ASHA judged, with its point.
    sought: Mapping[str, str] = field(default_factory=dict)  # In its text: see `Rules.sought`.
    warmup: Warmup | None = None  # None if it was not measured, and so is part of the usage.
    energy: Sequence[EnergyReading] = ()
    is_abandoned: bool = False  # Nobody saw it end, so `finished` is when that was noticed.
    inherited: Inherited = Inherited()  # No part of its times or usage.

    @property
    def is_cancelled(self) -> bool:
        return self.ending == "stopped" and self.error == CANCELLED

    @property
    def trial_seconds(self) -> float | None:
        """What its result took, to compare with that of other trials: inherited epochs count."""
        if self.finished is None:
            return None
        return self.finished - self.started + self.inherited.seconds

    @property
    def trial_usage(self) -> Usage | None:
        """Likewise."""
        if self.usage is None or not self.inherited.epochs:
            return self.usage
        return replace(self.usage, cpu_seconds=self.usage.cpu_seconds + self.inherited.cpu_seconds)

    @property
    def busy_cpu_seconds(self) -> float | None:
        """All that it used from `started` to `finished`, to set against the cores that it held."""
        if self.usage is None:
            return None
        return self.usage.cpu_seconds + (self.warmup.cpu_seconds if self.warmup else 0)


@dataclass(frozen=True)
class Machine:
    """A node as the scheduler found it."""

    name: str
    cpus: float
    gpus: float
    memory: int  # Bytes.
    slots: int
    software: Mapping[str, str] = field(default_factory=dict)  # Processor, system and versions.
    transfer: tuple[float, float] | None = None  # From and until when it fetched the plan's files.
    booted: int | None = None  # Its kernel's start in Unix nanoseconds, which containers share.
    packages: Mapping[str, str] = field(default_factory=dict)  # The trials' own, with versions.
    locked_counters: bool = False  # Its processors count energy, but the user may not read that.

    def shares_host_with(self, other: "Machine") -> bool:
        if self.booted is None or other.booted is None:
            return False
        return abs(self.booted - other.booted) < _SAME_BOOT_NANOSECONDS


@dataclass(frozen=True)
class Launch:
    """One start of the sweep. A resumed sweep has several."""

    requested: float  # When the user asked; set-up follows.
    scheduling: float  # When the scheduler had a cluster.
    machines: Sequence[Machine] = ()
    turn: float | None = None  # When its wait behind other sweeps ended, if it had one.


@dataclass(frozen=True)
class Record:
    """All that a journal holds. Results, workbook and report are views of it."""

    plan: Plan
    goal: Goal | None  # None until some trial has reported a number to rank by.
    attempts: Sequence[Attempt]  # Of the plan's trials, oldest first.
    launches: Sequence[Launch] = ()
    second_goal: Goal | None = None  # Of a second `--metric`. It ranks nothing.

    @property
    def goals(self) -> tuple[Goal | None, Goal | None]:
        return self.goal, self.second_goal

    def latest(self) -> dict[str, Attempt]:
        """The attempt that stands for each trial that has had one."""
        return {attempt.trial: attempt for attempt in self.attempts}


def status_of(latest: Attempt | None) -> Status:
    """The status of a trial, given its latest attempt."""
    if latest is None or latest.ending == "lost":
        return "pending"
    return latest.ending or "running"


def is_asked_for(file: str, keep: Sequence[str]) -> bool:
    """Whether a pattern of `--keep` matches a file, or a folder that it is in, at any depth."""
    patterns = (each.removeprefix("./").removeprefix("**/").strip("/") for each in keep)
    return any(fnmatchcase(f"/{file}/", f"*/{each.replace('/**/', '/*')}/*") for each in patterns)
