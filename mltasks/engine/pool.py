"""The cluster as the scheduler sees it: nodes come and go, and attempts start and end.

`ray_pool.RayPool` is the real one. Tests pass in a pool that needs no cluster.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from mltasks.engine.job import Job
from mltasks.engine.policy.capacity import Assignment, Resources
from mltasks.plan import Needs
from mltasks.record import Attempt, Machine


@dataclass(frozen=True)
class Joined:
    machine: Machine


@dataclass(frozen=True)
class Left:
    node: str
    message: str
    is_lost: bool = False  # Not let go, nor still being set up.


@dataclass(frozen=True)
class Started:
    """An attempt that had to wait for a new slot now runs."""

    attempt: Attempt


@dataclass(frozen=True)
class Postponed:
    """Its slot has not come, so the trial may go elsewhere. The slot is still asked for."""

    assignment: Assignment


@dataclass(frozen=True)
class Released:
    """The slot of a postponed assignment has come, or is no longer asked for."""

    assignment: Assignment


@dataclass(frozen=True)
class Recovered:
    """A result that a node kept: while the head was out of reach, or for the files it left."""

    attempt: Attempt


Event = Joined | Left | Started | Postponed | Released | Recovered | Attempt  # One that has ended.


class Remaining(Protocol):
    """What a pool may ask about the trials that are left."""

    def wants(self, trial: str) -> bool: ...

    def has_waiting(self, needs: Needs) -> bool: ...


class Pool(Protocol):
    is_embedded: bool  # Whether its Ray is this sweep's alone.

    @property
    def machines(self) -> list[Machine]:
        """Those that are alive, ready for trials or not."""

    @property
    def is_setting_up_nodes(self) -> bool: ...

    @property
    def is_waiting_for_resources(self) -> bool:
        """Whether slots are asked for, and no trial runs."""

    def open(self, job: Job, latest: Mapping[str, Attempt], remaining: Remaining) -> None: ...

    def poll_nodes(self) -> Iterable[Event]:
        """Find out which nodes are alive, and act on what has changed."""

    def start(self, assignment: Assignment) -> bool:
        """Whether it runs at once. If not, an event tells later what has become of it."""

    def cancel(self, trial: str, reason: str) -> Attempt: ...

    def interrupt(self, trial: str) -> bool:
        """Have its slot end it as cancelled, and send its files. False if it has no slot yet."""

    def replan(self, job: Job, latest: Mapping[str, Attempt]) -> None:
        """Have ASHA compare only the trials of an edited job."""

    def send_files(self, job: Job) -> Iterable[Event]:
        """Set each node up for an edited job, after which it joins anew. Running trials go on."""

    def wait(self, timeout: float) -> Iterable[Event]:
        """Wait until something happens. All earlier events must be in the journal by now."""

    def reserved(self) -> Mapping[str, Resources]:
        """What Ray has given out on each node, to anyone. It lags a little."""

    def close_idle_slots(self) -> None:
        """Free at once what they hold, for another sweep."""

    def ask_for_nodes(self, waiting: Iterable[Needs]) -> None:
        """Have Ray's own autoscaler add nodes for these trials."""

    def close(self) -> None: ...
