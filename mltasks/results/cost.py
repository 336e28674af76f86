"""What trials have cost: CPU, GPU and node hours with the warm-up apart, and measured energy."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mltasks.plan import Trial
from mltasks.record import Attempt, EnergyReading, Launch, Machine, Record, Warmup

_HOUR = 3600


@dataclass(frozen=True, slots=True)
class Hours:
    cpu: float = 0  # CPU time that was used.
    gpu: float = 0  # The GPUs that were reserved, times how long.
    node: float = 0  # The share of a node that was reserved, times how long.

    def __add__(self, other: "Hours") -> "Hours":
        return Hours(self.cpu + other.cpu, self.gpu + other.gpu, self.node + other.node)


@dataclass(frozen=True, slots=True)
class Energy:
    """What counters have measured, warm-up included. Nothing in it is estimated."""

    watt_hours: float
    unmeasured: int  # The attempts that it leaves out.


@dataclass(frozen=True, slots=True)
class Cost:
    """Of attempts that have ended, in whatever way."""

    attempts: int
    training: Hours
    warmup: Hours  # Starting processes, importing and compiling, which fall to the first to come.
    unmeasured: int  # The attempts whose CPU time is unknown, and is left out.
    untimed: int  # Those of them whose GPU and node hours are unknown too.
    cpu_energy: Energy | None
    gpu_energy: Energy | None

    @property
    def total(self) -> Hours:
        return self.training + self.warmup


@dataclass(frozen=True, slots=True)
class _Held:
    """What an attempt had reserved."""

    gpus: float
    nodes: float


class Costs:
    def __init__(self, record: Record) -> None:
        self._needs = {trial.id: trial.needs for trial in record.plan.trials}
        self._launches = sorted(record.launches, key=lambda each: each.scheduling) or [Launch(0, 0)]
        self._machines = {m.name: m for launch in self._launches for m in launch.machines}
        self._attempts: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in record.attempts:
            if attempt.node and attempt.finished is not None and attempt.trial in self._needs:
                self._attempts[attempt.trial].append(attempt)

    def of(self, trials: Iterable[Trial]) -> Cost:
        """Of all attempts of these trials, and of the epochs that their results have inherited.

        Energy counts only where an attempt had the whole device.
        """
        ids = dict.fromkeys(trial.id for trial in trials)
        attempts = [attempt for each in ids for attempt in self._attempts.get(each, ())]
        readings = [(a, reading) for a in attempts for reading in a.energy if reading.is_exclusive]
        cost = self._cost(attempts, readings)
        for attempt in (
            each for each in attempts if each.ending == "done" and each.inherited.epochs
        ):
            shared = _hours(
                self._held(attempt), attempt.inherited.cpu_seconds, attempt.inherited.seconds
            )
            cost = replace(cost, training=cost.training + shared)
        return cost

    def of_sweep(self) -> Cost:
        """Of all attempts. A device's energy counts for as long as any of them used it."""
        attempts = [attempt for own in self._attempts.values() for attempt in own]
        readings = [(attempt, reading) for attempt in attempts for reading in attempt.energy]
        # Containers on one host read the same processors' counters, which must count once.
        twins = self._twins({attempt.node for attempt, _ in readings})
        return self._cost(
            attempts, [(a, r) for a, r in readings if r.kind == "gpu" or a.node not in twins]
        )

    def _cost(
        self, attempts: Sequence[Attempt], readings: Sequence[tuple[Attempt, EnergyReading]]
    ) -> Cost:
        training, warmup, with_gpus = Hours(), Hours(), 0
        for attempt in attempts:
            held, spent = self._held(attempt), attempt.warmup or Warmup()
            cpu_seconds = attempt.usage.cpu_seconds if attempt.usage else 0
            seconds = max(0, _end(attempt) - attempt.started - spent.seconds)
            training += _hours(held, cpu_seconds, seconds)
            cpu_seconds = spent.import_cpu_seconds + spent.cpu_seconds
            warmup += _hours(held, cpu_seconds, attempt.startup_seconds + spent.seconds)
            with_gpus += held.gpus > 0
        return Cost(
            attempts=len(attempts),
            training=training,
            warmup=warmup,
            unmeasured=sum(attempt.usage is None for attempt in attempts),
            untimed=sum(attempt.is_abandoned for attempt in attempts),
            cpu_energy=_energy([(a, r) for a, r in readings if r.kind == "cpu"], len(attempts)),
            gpu_energy=_energy([(a, r) for a, r in readings if r.kind == "gpu"], with_gpus),
        )

    def _held(self, attempt: Attempt) -> _Held:
        needs = self._needs[attempt.trial]
        later = bisect_right(self._launches, attempt.started, key=lambda each: each.scheduling)
        machines = self._launches[max(0, later - 1)].machines
        if needs.alone:
            return _Held(sum(machine.gpus for machine in machines), len(machines))
        gpus = math.ceil(needs.gpus) if needs.gpus > 1 else needs.gpus
        # A node of the same name may have been another machine at another launch.
        own = (machine for machine in machines if machine.name == attempt.node)
        machine = next(own, self._machines.get(attempt.node))
        return _Held(gpus, _share(machine, attempt.cpus, gpus, needs.memory) if machine else 0)

    def _twins(self, names: set[str]) -> set[str]:
        """Those of these nodes that are on the same host as an earlier one."""
        machines = [machine for name, machine in self._machines.items() if name in names]
        return {
            m.name for n, m in enumerate(machines) if any(map(m.shares_host_with, machines[:n]))
        }


def _share(machine: Machine, cpus: float, gpus: float, memory: int) -> float:
    """The largest of its shares of the cores, the GPUs and the memory."""
    parts = ((cpus, machine.cpus), (gpus, machine.gpus), (memory, machine.memory))
    return max((part / whole for part, whole in parts if whole), default=0)


def _hours(held: _Held, cpu_seconds: float, seconds: float) -> Hours:
    return Hours(cpu_seconds / _HOUR, held.gpus * seconds / _HOUR, held.nodes * seconds / _HOUR)


def _end(attempt: Attempt) -> float:
    """The latest time at which it is known to have run."""
    return attempt.started if attempt.is_abandoned else attempt.finished or attempt.started


def _energy(readings: Sequence[tuple[Attempt, EnergyReading]], attempts: int) -> Energy | None:
    if not readings:
        return None
    by_device = defaultdict(list)
    for attempt, reading in sorted(readings, key=lambda pair: pair[0].started):
        by_device[attempt.node, reading.device].append((attempt, reading))
    measured = {(attempt.trial, attempt.number) for attempt, _ in readings}
    return Energy(sum(map(_joules, by_device.values())) / _HOUR, attempts - len(measured))


def _joules(readings: Iterable[tuple[Attempt, EnergyReading]]) -> float:
    """Of one device, in the order of time. What attempts have shared counts once."""
    joules, counted_to, busy_until = 0.0, 0.0, -math.inf
    for attempt, reading in readings:
        # While no attempt was reading it, the counter may have started anew.
        since = max(reading.before, counted_to) if attempt.started < busy_until else reading.before
        counted_to, busy_until = max(since, reading.after), max(busy_until, _end(attempt))
        joules += counted_to - since
    return joules
