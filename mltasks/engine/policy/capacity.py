"""What is free on a node, and whether a trial fits."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mltasks.plan import Needs, Trial
from mltasks.record import Machine

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Allocation:
    """The part of a node that one attempt holds."""

    slot: int
    cpus: float
    gpus: tuple[int, ...]  # Device numbers.
    needs: Needs


class Capacity:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._cpus = machine.cpus
        self._memory = machine.memory
        self._gpus = [1.0] * int(machine.gpus)
        # Each free slot, with what last ran in it. The last one freed is at the end.
        self._slots: dict[int, Needs | None] = dict.fromkeys(reversed(range(machine.slots)))

    @property
    def free_slots(self) -> int:
        return len(self._slots)

    def fits(self, needs: Needs) -> bool:
        return (
            bool(self._slots)
            and needs.node in (None, self.machine.name)
            and self._cpus_for(needs) <= self._cpus + _ROUNDING
            and needs.memory <= self._memory
            and len(self._gpus_for(needs)) == math.ceil(needs.gpus)
        )

    def take(self, needs: Needs) -> Allocation:
        # A slot keeps its warm process only if the thread count and devices stay the same.
        alike = (slot for slot in reversed(self._slots) if self._slots[slot] == needs)
        slot = next(alike, next(reversed(self._slots)))
        allocation = Allocation(slot, self._cpus_for(needs), self._gpus_for(needs), needs)
        del self._slots[slot]
        self._credit(allocation, -1)
        return allocation

    def release(self, allocation: Allocation) -> None:
        self._slots[allocation.slot] = allocation.needs
        self._credit(allocation, +1)

    def _credit(self, allocation: Allocation, sign: int) -> None:
        self._cpus += sign * allocation.cpus
        self._memory += sign * allocation.needs.memory
        for device in allocation.gpus:
            self._gpus[device] += sign * min(1, allocation.needs.gpus)

    def _cpus_for(self, needs: Needs) -> float:
        return self.machine.cpus / self.machine.slots if needs.cpus is None else needs.cpus

    def _gpus_for(self, needs: Needs) -> tuple[int, ...]:
        """The fullest devices that have room, which keeps whole ones free for others."""
        share = min(1, needs.gpus)
        roomy = [device for device, free in enumerate(self._gpus) if free + _ROUNDING >= share]
        return tuple(sorted(roomy, key=self._gpus.__getitem__)[: math.ceil(needs.gpus)])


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
