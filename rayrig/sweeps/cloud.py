"""The head of a rented cluster as the place of a sweep. Its workers come and go."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.policy.autoscaling import is_timed
from mltasks.record import Launch
from provision.cloud.fleet import Fleet
from provision.cloud.leases import extend_leases
from provision.cloud.resizing import trim
from provision.cloud.spec import HEAD
from provision.cluster import Cluster
from provision.errors import NodeError
from provision.inventory import read_inventory
from rayrig.sweeps.autoscaler import Autoscaler
from rayrig.sweeps.head import Head
from rayrig.sweeps.outstanding import Outstanding
from rayrig.tracing.nodes import head_clock_offset
from rayrig_common.errors import InputError

_log = logging.getLogger(__name__)


class CloudHead(Head):
    def __init__(self, folder: SweepFolder, cluster: Cluster) -> None:
        super().__init__(folder, cluster)
        self._planned = read_inventory(cluster.inventory.path)
        assert self._planned.cloud is not None
        self._outstanding = Outstanding(self._planned.cloud)

    def start(self, job: Job, journal: Journal) -> None:
        self._outstanding.add(job.id, job.home)
        super().start(job, journal)

    def follow(self, job: Job, journal: Journal, on_news: Callable[[], None]) -> None:
        def save_traces() -> None:
            self.collect_traces(job, until=time.time() + head_clock_offset(self._cluster))

        with Autoscaler(self._fleet(job), self._folder, save_traces).running():
            super().follow(job, journal, on_news)

    def collect_traces(self, job: Job, until: float | None) -> None:
        """From the machines that there are now, less those that are still being set up."""
        with Journal(self._folder) as journal:
            joined = {machine.name for launch in journal.all(Launch) for machine in launch.machines}
        with suppress(InputError, NodeError):  # Then those of the last listing will do.
            fleet = Fleet(self._planned)
            machines = fleet.by_node()[0]
            ready = machines.keys() & {HEAD, *joined}
            self._cluster = fleet.cluster({name: machines[name] for name in ready})
        super().collect_traces(job, until)
        if until is not None:
            from monitoring.collect import save_parquet

            for gone in joined - {node.name for node in self._cluster.inventory.nodes}:
                save_parquet(self._folder.root / "traces" / gone)

    def release(self, job: Job) -> None:
        self._outstanding.remove(job.id)
        super().release(job)
        try:
            if not is_timed(job) and (released := trim(self._fleet(job))):
                _log.info("Released %s.", ", ".join(released))
        except (InputError, NodeError) as error:
            _log.warning("%s\nThe workers are still running. See `rayrig status`.", error)

    def _fleet(self, job: Job) -> Fleet:
        """One for each use, since a provider's connections cannot be shared between threads."""
        fleet = Fleet(self._planned)
        fleet.on_listing = partial(extend_leases, self._folder.root, job.id, job.requested)
        return fleet
