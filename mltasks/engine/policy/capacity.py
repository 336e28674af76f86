"""How many of a sweep's trials fit on a node. Ray does the reserving, among all who use it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mltasks.plan import Needs, Trial
from mltasks.record import Attempt, Machine

# Ends an attempt whose slot holds the cores that the trial's own Ray tasks would wait for.
JOINED_RAY = "it has joined the Ray cluster, and is started again without holding cores"

_ROUNDING = 1e-6
_PARTS = 10_000  # Ray counts a core or a GPU in so many parts.


@dataclass(frozen=True)
class Resources:
    """What a slot holds in Ray."""

    cpus: float = 0
    gpus: float = 0
    memory: int = 0

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(self.cpus + other.cpus, self.gpus + other.gpus, self.memory + other.memory)


NOTHING = Resources()


def resources_of(needs: Needs, cpus: float) -> Resources:
    """Rounded down, so that three thirds fit. More than one GPU means whole ones."""
    if needs.alone:
        return Resources()  # Its own tasks and actors hold what they use.
    return Resources(_in_parts(cpus), _gpus_of(needs), needs.memory)


@dataclass(frozen=True)
class Allocation:
    """The part of a node that one attempt gets."""

    slot: int
    cpus: float
    needs: Needs


@dataclass(frozen=True)
class Assignment:
    trial: Trial
    attempt: Attempt
    allocation: Allocation
    resources: Resources
    is_continued: bool = False  # Whether a longer trial of its series waits for its checkpoint.


class Capacity:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._cpus, self._gpus, self._memory = machine.cpus, machine.gpus, machine.memory
        self._slots = list(reversed(range(machine.slots)))  # The free ones.

    @property
    def free_slots(self) -> int:
        return len(self._slots)

    @property
    def next_slot(self) -> int:
        return self._slots[-1]

    @property
    def used(self) -> Resources:
        whole = self.machine
        return Resources(
            whole.cpus - self._cpus, whole.gpus - self._gpus, whole.memory - self._memory
        )

    def fits(self, needs: Needs, taken: Resources = NOTHING) -> bool:
        """`taken` is what other sweeps have of the node, or are to get."""
        return (
            bool(self._slots)
            and needs.node in (None, self.machine.name)
            and self._cpus_for(needs) <= max(0, self._cpus - taken.cpus) + _ROUNDING
            and _gpus_of(needs) <= max(0, self._gpus - taken.gpus) + _ROUNDING
            and needs.memory <= max(0, self._memory - taken.memory)
        )

    def take(self, needs: Needs) -> Allocation:
        allocation = Allocation(self._slots.pop(), self._cpus_for(needs), needs)
        self._credit(allocation, -1)
        return allocation

    def hold(self, allocation: Allocation) -> None:
        """Count one that was taken before the node joined anew."""
        self._slots.remove(allocation.slot)
        self._credit(allocation, -1)

    def release(self, allocation: Allocation) -> None:
        self._slots.append(allocation.slot)
        self._credit(allocation, +1)

    def _credit(self, allocation: Allocation, sign: int) -> None:
        self._cpus += sign * allocation.cpus
        self._gpus += sign * _gpus_of(allocation.needs)
        self._memory += sign * allocation.needs.memory

    def _cpus_for(self, needs: Needs) -> float:
        return self.machine.cpus / self.machine.slots if needs.cpus is None else needs.cpus


def at_once(needs: Needs, machine: Machine) -> int:
    """How many such trials fit on an idle node."""
    capacity = Capacity(machine)
    while capacity.fits(needs):
        capacity.take(needs)
    return machine.slots - capacity.free_slots


def _gpus_of(needs: Needs) -> float:
    return math.ceil(needs.gpus) if needs.gpus > 1 else _in_parts(needs.gpus)


def _in_parts(amount: float) -> float:
    return amount and max(1, int(amount * _PARTS + _ROUNDING)) / _PARTS


def unmet_needs(trials: Iterable[Trial], machines: Sequence[Machine]) -> list[str]:
    """One message for each request that no node could meet even when idle."""
    asking: dict[Needs, list[Trial]] = {}
    for trial in trials:
        asking.setdefault(trial.needs, []).append(trial)
    idle = [Capacity(machine) for machine in machines]
    return [
        f"{_who(asking[needs])}: {_why_not(needs, machines)}"
        for needs in asking
        if not any(capacity.fits(needs) for capacity in idle)
    ]


def _who(trials: list[Trial]) -> str:
    in_order = sorted(trials, key=lambda trial: trial.row)
    first, *others = dict.fromkeys(f"step {t.step}" if t.step else f"row {t.row}" for t in in_order)
    return f"{first} and {len(others)} more" if others else first


def _why_not(needs: Needs, machines: Sequence[Machine]) -> str:
    if not machines:
        return "the cluster has no node with a CPU. Add a worker."
    named = [machine for machine in machines if needs.node in (None, machine.name)]
    if not named:
        names = ", ".join(sorted(machine.name for machine in machines))
        return f'there is no node "{needs.node}". Name one of {names}, or empty the cell.'
    asked = {"cpus": needs.cpus, "gpus": needs.gpus, "GiB of memory": needs.memory / 2**30}
    wish = " and ".join(f"{amount:g} {unit}" for unit, amount in asked.items() if amount)
    best = max(named, key=lambda machine: (machine.gpus, machine.cpus, machine.memory))
    return (
        f"no node has {wish}. The largest, {best.name}, has {best.cpus:g} cpus, {best.gpus:g} gpus "
        f"and {best.memory / 2**30:.1f} GiB for trials. Ask for less, or add a larger node."
    )
