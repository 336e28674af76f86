"""How long a sweep had each machine, as its run folder keeps it."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from provision.cloud.provider import Instance
from rayrig_common.files import atomic_write

FILE = "machines.json"


@dataclass(frozen=True)
class Lease:
    """Times are Unix seconds."""

    job: str
    machine: str
    node: str
    size: str
    spot: bool
    since: float  # Its creation, or the start of the job if it is older.
    until: float  # When it was last seen.


def read_leases(folder: Path) -> list[Lease]:
    try:
        return msgspec.json.decode((folder / FILE).read_bytes(), type=list[Lease])
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def extend_leases(folder: Path, job: str, started: float, machines: Iterable[Instance]) -> None:
    """Note that a job has these machines now."""
    leases, now = {(lease.job, lease.machine): lease for lease in read_leases(folder)}, time.time()
    for each in (machine for machine in machines if machine.state in ("starting", "running")):
        since = min(max(each.created, started), now)
        leases[job, each.id] = Lease(job, each.id, each.name, each.size, each.spot, since, now)
    with atomic_write(folder / FILE) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(list(leases.values()))))
