"""Where a sweep runs. The launcher treats every place alike."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from provision.backends import read_backend
from provision.cluster import Cluster
from provision.inventory.kinds import address_in
from provision.ray_jobs.address import RayAddress
from rayrig.open_cluster import open_cluster
from rayrig_common.errors import RayrigError


class JobGoneError(RayrigError):
    """The place answers, but no longer holds the job."""

    def __init__(self, place: str, folder: SweepFolder) -> None:
        super().__init__(
            f"{place} no longer holds the sweep of {folder.root}. "
            "Start it again with the same --out: it does only what is missing."
        )


class Place(Protocol):
    def adapt(self, job: Job) -> Job:
        """The job as it is to run here. Raises InputError if it cannot."""

    def start(self, job: Job, journal: Journal) -> None:
        """Start the job, which is in the journal, so that it outlives this process."""

    def follow(self, job: Job, journal: Journal, on_news: Callable[[], None]) -> None:
        """Keep the run folder up to date until the job has ended."""

    def fetch(self, job: Job, journal: Journal) -> None:
        """Bring the run folder up to date once."""

    def is_running(self, job: Job) -> bool:
        """Whether something is at work on the job, or queued to be. Starts nothing."""

    def stop(self, job: Job) -> None:
        """Ask the job to end, without waiting."""

    def collect_traces(self, job: Job, until: float | None) -> None:
        """Fetch the monitors' new samples. `until` is given once the job has ended."""

    def release(self, job: Job) -> None:
        """Delete what an ended job left, now that all of it is in the run folder."""


def open_place(
    inventory: str | Path | None,
    folder: SweepFolder,
    bring_up: Callable[[Path], Cluster] | None = None,
) -> Place:
    """The place that `-i` names.

    Give `bring_up` to have a place of any kind checked and made ready for a new job. Without it,
    nothing is connected to yet.
    """
    if inventory is None:
        from rayrig.sweeps.embedded import Embedded

        return Embedded(folder)
    if destination := read_backend(inventory):
        from rayrig.sweeps.batch import Batch
        from rayrig.sweeps.guest import Guest

        place = (
            Guest(folder, destination)
            if isinstance(destination, RayAddress)
            else Batch(folder, destination)
        )
        if bring_up:
            place.prepare()
        return place
    from rayrig.sweeps.cloud import CloudHead
    from rayrig.sweeps.head import Head

    cluster = (bring_up or open_cluster)(Path(inventory))
    return (CloudHead if cluster.inventory.cloud else Head)(folder, cluster)


def place_of(job: Job, folder: SweepFolder) -> Place:
    """The place where a job was started. Nothing is connected to yet."""
    return open_place(job.inventory, folder)


def lasting_name(inventory: str | Path | None) -> str | None:
    """`-i` as a job keeps it, so that it names the same place from any working folder."""
    if inventory is None:
        return None
    return address_in(inventory) or str(Path(inventory).absolute())
