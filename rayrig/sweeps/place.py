"""Where a sweep runs. The launcher treats every place alike."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from rayrig.cluster import open_cluster
from rayrig.errors import RayrigError

if TYPE_CHECKING:
    from provision.cluster import Cluster

_FRUITLESS_REVIVALS = 5


class JobGoneError(RayrigError):
    """The place answers, but no longer holds the job."""


class Revivals:
    """Stops a launcher from reviving, for ever, a job that dies before it can say why."""

    def __init__(self) -> None:
        self._at: Counter[int] = Counter()

    def note(self, journal: Journal, log: str) -> None:
        self._at[seq := journal.last_seq()] += 1
        if self._at[seq] > _FRUITLESS_REVIVALS:
            raise RayrigError(f"The scheduler keeps dying as it starts. Its log is {log}.")


class Place(Protocol):
    def adapt(self, job: Job) -> Job:
        """The job as it is to run here. Raises InputError if it cannot."""

    def start(self, job: Job, journal: Journal) -> None:
        """Start the job, which is in the journal, so that it outlives this process."""

    def follow(self, job: Job, journal: Journal, on_news: Callable[[], None]) -> None:
        """Keep the run folder up to date until the job has ended."""

    def fetch(self, job: Job, journal: Journal) -> None:
        """Bring the run folder up to date once."""

    def stop(self, job: Job) -> None:
        """Ask the job to end, without waiting."""

    def collect_traces(self, job: Job, until: float | None) -> None:
        """Fetch the monitors' new samples. `until` is given once the job has ended."""

    def release(self, job: Job) -> None:
        """Delete what an ended job left, now that all of it is in the run folder."""


def open_place(
    inventory: str | Path | None,
    folder: SweepFolder,
    cluster_of: Callable[[Path], "Cluster"] = open_cluster,
) -> Place:
    """The place that `-i` names. Pass `ensure_up` to have a list of nodes brought up first."""
    if inventory is None:
        from rayrig.sweeps.embedded import Embedded

        return Embedded(folder)
    from rayrig.sweeps.head import Head

    return Head(folder, cluster_of(Path(inventory)))


def place_of(job: Job, folder: SweepFolder) -> Place:
    """The place where a job was started. Nothing is connected to yet."""
    return open_place(job.inventory, folder)


def lasting_name(inventory: str | Path | None) -> str | None:
    """`-i` as a job keeps it, so that it names the same place from any working folder."""
    return None if inventory is None else str(Path(inventory).absolute())
