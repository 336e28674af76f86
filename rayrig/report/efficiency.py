"""Where the slots' time went, and how much of what trials reserved they used."""

from collections.abc import Mapping
from dataclasses import dataclass

from mltasks.record import Attempt
from rayrig.report.nodes import Load, NodeView
from rayrig.report.run_view import RunView, end_of

PHASES = {
    "setup": "Set-up",
    "startup": "Start-up",
    "training": "Training",
    "wasted": "Failed or lost",
    "idle": "Idle",
}


@dataclass(frozen=True)
class Efficiency:
    """A row like the output of Slurm's `seff`, for one node or for all."""

    name: str
    slots: int
    attempts: int
    phases: Mapping[str, float]  # Slot-seconds in each of PHASES.
    cpu_seconds: float  # Used by the attempts that were measured,
    reserved_seconds: float  # and reserved by the same.
    peak_trial_mb: float | None
    load: Load | None

    @property
    def cpu_efficiency(self) -> float | None:
        return self.cpu_seconds / self.reserved_seconds if self.reserved_seconds else None

    @property
    def idle_share(self) -> float:
        """Of the time in which the slots were ready for trials."""
        ready = sum(self.phases[phase] for phase in ("training", "wasted", "idle"))
        return self.phases["idle"] / ready if ready else 0

    def share(self, phase: str) -> float:
        total = sum(self.phases.values())
        return self.phases[phase] / total if total else 0


def efficiency(run: RunView, node: NodeView | None = None) -> Efficiency:
    """Of one node, or of all."""
    machines = [node.machine] if node else run.machines
    attempts = [attempt for machine in machines for attempt in run.attempts_on[machine.name]]
    measured = [(attempt, attempt.usage) for attempt in attempts if attempt.usage]
    return Efficiency(
        name=node.name if node else "All nodes",
        slots=sum(machine.slots for machine in machines),
        attempts=len(attempts),
        phases=_phases(run, {machine.name for machine in machines}),
        cpu_seconds=sum(attempt.busy_cpu_seconds or 0 for attempt, _ in measured),
        reserved_seconds=sum(attempt.cpus * length(attempt) for attempt, _ in measured),
        peak_trial_mb=max((usage.peak_memory_mb for _, usage in measured), default=None),
        load=node.load if node else None,
    )


def length(attempt: Attempt) -> float:
    return end_of(attempt) - attempt.started


def _phases(run: RunView, names: set[str]) -> dict[str, float]:
    phases = dict.fromkeys(PHASES, 0.0)
    for period in run.periods:
        slots = {m.name: m.slots for m in period.machines if m.name in names}
        first: dict[str, float] = {}
        own = (attempt for name in slots for attempt in period.attempts_on[name])
        for attempt in period.attempts if run.alone else own:
            held = slots if attempt.trial in run.alone else {attempt.node: 1}
            phase = "wasted" if attempt.ending in ("failed", "lost") else "training"
            for name in held.keys() & names:
                first.setdefault(name, attempt.started)
                phases[phase] += held[name] * length(attempt)
                phases["idle"] -= held[name] * length(attempt)
        for name, count in slots.items():
            # A node that got no trial was as ready for one as the first that did.
            ready = first.get(name, period.attempts[0].started)
            phases["setup"] += count * run.held(name, period.requested, period.scheduling)
            phases["startup"] += count * run.held(name, period.scheduling, ready)
            phases["idle"] += count * run.held(name, ready, period.ended)
    return {phase: max(seconds, 0) for phase, seconds in phases.items()}
