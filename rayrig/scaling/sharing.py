"""Whether workers had cores of their own. If not, a study measures that, and not the work."""

from collections.abc import Sequence

from mltasks.record import Machine
from rayrig.formatting import count, listed

# Two readings of one kernel's start differ by less. Two kernels' starts all but never do.
_SAME_BOOT_NANOSECONDS = 5_000


def shared_cores(machines: Sequence[Machine]) -> str | None:
    """A warning, if there is cause for one."""
    if guests := [one.name for one in machines if sum(_same_host(one, m) for m in machines) > 1]:
        return (
            f"The nodes {listed(guests)} share cores: they run on one kernel, as lab nodes and "
            "containers do. Their speed-up says little about separate machines."
        )
    for machine in machines:
        if 0 < machine.cpus < machine.slots:
            return (
                f"{machine.slots} slots share cores on {machine.name}, which has "
                f"{count(round(machine.cpus), 'core')}. Busy work gains nothing beyond that."
            )
    return None


def _same_host(one: Machine, other: Machine) -> bool:
    if one.booted is None or other.booted is None:
        return False
    return abs(one.booted - other.booted) < _SAME_BOOT_NANOSECONDS
