"""The machines that were rented for a sweep: how many over time, and for how long."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from provision.cloud.leases import Lease
from rayrig.report.run_view import RunView


@dataclass(frozen=True)
class MachineType:
    size: str
    spot: bool
    machines: int
    hours: float


@dataclass(frozen=True)
class CloudUsage:
    steps: Sequence[tuple[float, int]]  # From each time on, so many nodes.
    kinds: Sequence[MachineType]
    peak: int
    hours: float
    hours_at_peak: float  # Had every job kept that many from its start to its end.


def cloud_usage(run: RunView) -> CloudUsage | None:
    if not (leases := run.leases):
        return None
    changes = Counter(lease.since for lease in leases)
    changes.subtract(lease.until for lease in leases)
    times = sorted(changes)
    steps = list(zip(times, accumulate(changes[time] for time in times), strict=True))
    peak = max(count for _, count in steps)
    kinds = sorted({(lease.size, lease.spot) for lease in leases})
    jobs = {lease.job for lease in leases}
    seconds = sum(_span([lease for lease in leases if lease.job == job]) for job in jobs)
    return CloudUsage(
        steps, [_kind(leases, *kind) for kind in kinds], peak, _hours(leases), peak * seconds / 3600
    )


def _kind(leases: Sequence[Lease], size: str, spot: bool) -> MachineType:
    own = [lease for lease in leases if (lease.size, lease.spot) == (size, spot)]
    return MachineType(size, spot, len({lease.machine for lease in own}), _hours(own))


def _hours(leases: Sequence[Lease]) -> float:
    return sum(lease.until - lease.since for lease in leases) / 3600


def _span(leases: Sequence[Lease]) -> float:
    return max(lease.until for lease in leases) - min(lease.since for lease in leases)
