"""Rented machines as a backend: SSH nodes whose workers come and go."""

import logging
import os
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.policy.autoscaling import is_timed
from mltasks.record import Launch
from provision.cloud.fleet import Fleet
from provision.cloud.identity import Identity
from provision.cloud.leases import extend_leases
from provision.cloud.resizing import trim
from provision.cloud.spec import HEAD, CloudSpec
from provision.cluster import Cluster
from provision.converge.health import RunningSweep
from provision.errors import NodeError
from provision.inventory import read_inventory
from rayrig.backends.autoscaler import Autoscaler
from rayrig.backends.base import OnRows
from rayrig.backends.ssh import SshBackend
from rayrig.tracing.nodes import head_clock_offset
from rayrig_common.errors import InputError

_log = logging.getLogger(__name__)


class CloudBackend(SshBackend):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._planned = read_inventory(cluster.inventory.path)
        assert self._planned.cloud is not None
        self._unfetched = UnfetchedNotes(self._planned.cloud)

    def start(self, job: Job, journal: Journal) -> None:
        self._unfetched.add(job.id, job.home)
        super().start(job, journal)

    def follow(self, job: Job, journal: Journal, on_news: OnRows) -> None:
        folder = journal.folder

        def save_traces() -> None:
            self.collect_traces(job, folder, time.time() + head_clock_offset(self._cluster))

        def other_sweeps() -> list[RunningSweep]:
            return [sweep for sweep in self.queue() if sweep.id != job.id]

        with Autoscaler(self._fleet(job, folder), folder, save_traces, other_sweeps).running():
            super().follow(job, journal, on_news)

    def collect_traces(self, job: Job, folder: SweepFolder, until: float | None) -> None:
        """From the machines that there are now, less those that are still being set up."""
        with Journal(folder) as journal:
            joined = {machine.name for launch in journal.all(Launch) for machine in launch.machines}
        with suppress(InputError, NodeError):  # Then those of the last listing will do.
            fleet = Fleet(self._planned)
            machines = fleet.by_node()[0]
            ready = machines.keys() & {HEAD, *joined}
            self._cluster = fleet.cluster({name: machines[name] for name in ready})
        super().collect_traces(job, folder, until)
        if until is not None:
            from monitoring.collect import save_parquet

            for gone in joined - {node.name for node in self._cluster.inventory.nodes}:
                save_parquet(folder.root / "traces" / gone)

    def release(self, job: Job, folder: SweepFolder) -> None:
        self._unfetched.remove(job.id)
        super().release(job, folder)
        try:
            if not is_timed(job) and (released := trim(self._fleet(job, folder))):
                _log.info("Released %s.", ", ".join(released))
        except (InputError, NodeError) as error:
            _log.warning("%s\nThe workers are still running. See `rayrig status`.", error)

    def _fleet(self, job: Job, folder: SweepFolder) -> Fleet:
        """One for each use, since a provider's connections cannot be shared between threads."""
        fleet = Fleet(self._planned)
        fleet.on_listing = partial(extend_leases, folder.root, job.id, job.requested)
        return fleet


class UnfetchedNotes:
    """The sweeps that were started from here on a cloud file's head, and are not all fetched.

    When the head does not answer, these notes alone tell whether deleting it would lose anything.
    """

    def __init__(self, spec: CloudSpec) -> None:
        identity = Identity.of(spec)
        self._folder = identity.key.with_name(f"{identity.cluster}.sweeps")

    def add(self, job_id: str, home: str) -> None:
        self._folder.mkdir(exist_ok=True)
        (self._folder / job_id).write_bytes(os.fsencode(home))

    def remove(self, job_id: str) -> None:
        (self._folder / job_id).unlink(missing_ok=True)

    def homes(self) -> list[Path]:
        """Their run folders."""
        return sorted(set(self._notes().values()))

    def forget(self, homes: Collection[Path]) -> None:
        for job_id, home in self._notes().items():
            if home in homes:
                self.remove(job_id)

    def _notes(self) -> dict[str, Path]:
        return {note.name: Path(os.fsdecode(note.read_bytes())) for note in self._folder.glob("*")}
