"""compute_cost.csv: what each combination has cost, and in a last line the whole sweep."""

from mltasks.plan import Value
from mltasks.record import Record
from mltasks.results.combinations import combinations_in
from mltasks.results.cost import Cost, Costs, Energy

COST_FILE = "compute_cost.csv"
SWEEP = "(whole sweep)"

_HOURS = ("cpu_hours", "gpu_hours", "node_hours")
_HEADER = (
    *("combination", "ranking", "attempts", *_HOURS, *(f"warmup_{name}" for name in _HOURS)),
    *("without_cpu_time", "cpu_energy_wh", "without_cpu_energy"),
    *("gpu_energy_wh", "without_gpu_energy"),
)


def cost_table(record: Record) -> list[list[Value]]:
    """With its header, in the order of the ranking."""
    costs = Costs(record)
    return [
        list(_HEADER),
        *([c.label, c.rank, *_cells(costs.of(c.trials))] for c in combinations_in(record)),
        [SWEEP, None, *_cells(costs.of_sweep())],
    ]


def _cells(cost: Cost) -> list[Value]:
    hours = [
        each for part in (cost.training, cost.warmup) for each in (part.cpu, part.gpu, part.node)
    ]
    energy = (*_energy(cost.cpu_energy), *_energy(cost.gpu_energy))
    return [cost.attempts, *map(_rounded, hours), cost.unmeasured, *energy]


def _energy(energy: Energy | None) -> tuple[Value, Value]:
    return (_rounded(energy.watt_hours), energy.unmeasured) if energy else (None, None)


def _rounded(amount: float) -> float:
    return float(f"{amount:.6g}")
