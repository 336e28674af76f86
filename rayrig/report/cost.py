"""The report's section on what the sweep has cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from mltasks.results.cost import Cost
from rayrig.report.run_view import RunView

_MOST_COMBINATIONS = 10


@dataclass(frozen=True)
class CostView:
    sweep: Cost
    held_node_hours: float  # With set-up and idle time.
    held_gpu_hours: float
    costliest: Sequence[tuple[str, Cost]]  # Combinations, by their labels.
    combinations: int
    unsplit: int  # The attempts of which no warm-up was recorded, though they were measured.
    locked: Sequence[str]  # The nodes whose energy counters may not be read.

    @property
    def measured_apart(self) -> list[str]:
        """The kinds of energy that any of the costliest combinations has a figure of."""
        kinds = ("cpu_energy", "gpu_energy")
        return [kind for kind in kinds if any(getattr(cost, kind) for _, cost in self.costliest)]


def cost_view(run: RunView) -> CostView:
    held = [
        (machine.gpus, run.held(machine.name, period.requested, period.ended) / 3600)
        for period in run.periods
        for machine in period.machines
    ]
    each = [(combination.label, run.cost_of[combination.key]) for combination in run.combinations]
    each = [(label, cost) for label, cost in each if cost.attempts]
    each.sort(key=lambda pair: pair[1].training.node, reverse=True)
    attempts = (attempt for period in run.periods for attempt in period.attempts)
    return CostView(
        sweep=run.costs.of_sweep(),
        held_node_hours=sum(hours for _, hours in held),
        held_gpu_hours=sum(gpus * hours for gpus, hours in held),
        costliest=each[:_MOST_COMBINATIONS],
        combinations=len(each),
        unsplit=sum(bool(attempt.usage and not attempt.warmup) for attempt in attempts),
        locked=[machine.name for machine in run.machines if machine.locked_counters],
    )
