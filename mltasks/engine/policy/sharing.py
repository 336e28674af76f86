"""How the sweeps of a queue share the nodes.

Each sweep makes a claim: what its trials hold, and what they would hold if it had the cluster to
itself. A trial may start only in the room that is left by all that the sweeps ahead of its own
want, and by what the sweeps behind it still hold. So no trial is ever ended for another.
"""

import math
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mltasks.engine.policy.capacity import NOTHING, Capacity, Resources
from mltasks.plan import Needs
from mltasks.record import Machine

EVERYTHING = Resources(math.inf, math.inf, sys.maxsize)
SETTLE_SECONDS = 1


@dataclass(frozen=True)
class Claim:
    """By node. The default is that of a sweep which is starting, and may want anything."""

    held: Mapping[str, Resources] = field(default_factory=dict)
    wanted: Mapping[str, Resources] = field(default_factory=dict)  # With what it holds.
    wants_other_nodes: bool = True  # Those that it has not seen yet.
    is_timing: bool = False  # It measures the cluster, and has it to itself until it ends.

    def wants(self, node: str) -> Resources:
        return self.wanted.get(node, EVERYTHING if self.wants_other_nodes else NOTHING)

    def holds(self, node: str) -> Resources:
        return EVERYTHING if self.is_timing else self.held.get(node, NOTHING)

    def with_all_gpus(self, machines: Iterable[Machine]) -> "Claim":
        """For sweeps that each have a Ray of their own, since two Rays pick the same GPUs."""
        gpus = {machine.name: machine.gpus for machine in machines}

        def rounded(amounts: Mapping[str, Resources]) -> dict[str, Resources]:
            return {
                node: replace(each, gpus=each.gpus and gpus.get(node, each.gpus))
                for node, each in amounts.items()
            }

        return replace(self, held=rounded(self.held), wanted=rounded(self.wanted))


@dataclass(frozen=True)
class Others:
    """The claims of the other sweeps, as one sweep sees them."""

    ahead: Sequence[Claim] = ()
    behind: Sequence[Claim] = ()

    def taken(self, node: str) -> Resources:
        """What is not for this sweep to take."""
        wanted = sum((claim.wants(node) for claim in self.ahead), NOTHING)
        return sum((claim.holds(node) for claim in self.behind), wanted)

    def for_timed_sweep(self, *, has_begun: bool) -> "Others":
        """Such a sweep begins only on an empty cluster, and then gives way to none."""
        is_busy = self.ahead or any(claim.held or claim.is_timing for claim in self.behind)
        return Others([Claim()] if is_busy and not has_begun else [])


class RecentOthers:
    """Room counts as free once it has been so for a moment, in which those ahead can claim it."""

    def __init__(self) -> None:
        self._latest = Others()
        self._earlier: list[tuple[float, Others]] = []  # Each with when it was replaced.

    def see(self, others: Others, now: float) -> None:
        self._earlier = [each for each in self._earlier if now < each[0] + SETTLE_SECONDS]
        if others != self._latest:
            self._earlier.append((now, self._latest))
            self._latest = others

    def taken(self, node: str) -> Resources:
        most = self._latest.taken(node)
        for _, others in self._earlier:
            most = _most(most, others.taken(node))
        return most


@dataclass(frozen=True)
class Work:
    """What one sweep has to do, and where."""

    machines: Sequence[Machine]  # That can take its trials, or soon will.
    running: Mapping[str, Sequence[Needs]]  # By node.
    waiting: Mapping[Needs, int]
    unusable: Collection[str]  # Nodes whose set-up fails or does not end, so others may have them.

    def claim(self, others: Others, reserved: Mapping[str, Resources]) -> Claim:
        """`reserved` is what Ray has given out on each node, to programs of any kind."""
        held, wanted = {}, dict.fromkeys(self.unusable, NOTHING)
        for machine in self.machines:
            node = machine.name
            own = self._capacity(machine).used
            if node in self.running:
                held[node] = own
            taken, in_ray = others.taken(node), reserved.get(node, NOTHING)
            lacking = Resources(
                gpus=max(taken.gpus, in_ray.gpus - own.gpus),
                memory=max(taken.memory, in_ray.memory - own.memory),
            )
            # No core is kept idle for a trial that still waits for a GPU or for memory.
            alone, now = self._filled(machine, NOTHING), self._filled(machine, lacking)
            wanted[node] = _most(now, replace(alone, cpus=0))
        return Claim(held, wanted, wants_other_nodes=bool(self.waiting))

    def is_held_back(self, others: Others | RecentOthers) -> bool:
        """Whether a trial waits that could start, but for the other sweeps."""
        for machine in self.machines:
            capacity, taken = self._capacity(machine), others.taken(machine.name)
            if any(capacity.fits(n) and not capacity.fits(n, taken) for n in self.waiting):
                return True
        return False

    def _capacity(self, machine: Machine) -> Capacity:
        capacity = Capacity(machine)
        for needs in self.running.get(machine.name, ())[: machine.slots]:
            capacity.take(needs)
        return capacity

    def _filled(self, machine: Machine, taken: Resources) -> Resources:
        """What it would hold with as many waiting trials as fit, the largest first."""
        capacity = self._capacity(machine)
        for needs in sorted(self.waiting, key=lambda n: (-n.gpus, -(n.cpus or 0), -n.memory)):
            for _ in range(self.waiting[needs]):
                if not capacity.fits(needs, taken):
                    break
                capacity.take(needs)
        return capacity.used


def _most(one: Resources, other: Resources) -> Resources:
    return Resources(
        max(one.cpus, other.cpus), max(one.gpus, other.gpus), max(one.memory, other.memory)
    )
