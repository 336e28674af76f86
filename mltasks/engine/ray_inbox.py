"""The scheduler's hold on the inbox."""

from collections.abc import Mapping
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mltasks.engine.folder import SweepFolder
from mltasks.engine.inbox import Inbox
from mltasks.engine.job import Job
from mltasks.engine.ray_node import BESIDE_TRIALS
from mltasks.engine.remote import remote_actor
from mltasks.record import Attempt

_Inbox = remote_actor(Inbox, **BESIDE_TRIALS)


class RayInbox:
    """An actor costs a process. Only other nodes need one, and ASHA, whose judge all share."""

    def __init__(
        self,
        folder: SweepFolder,
        job: Job,
        latest: Mapping[str, Attempt],
        head: str,
        *,
        is_embedded: bool,
    ) -> None:
        self.handle: Any  # For the slots.
        self._check: Any = None
        if is_embedded and not job.rules.asha:
            self.handle = Inbox(folder.root, job.rules.goal)
        else:
            on_head = NodeAffinitySchedulingStrategy(head, soft=False)
            arguments = (folder.root, job.rules.goal, _judged(job, latest))
            self.handle = _Inbox.options(scheduling_strategy=on_head).remote(*arguments)
            self._check = self.handle.ready.remote()

    def replan(self, job: Job, latest: Mapping[str, Attempt]) -> None:
        if job.rules.asha:
            self.handle.replan.remote({each.id for each in job.plan.trials}, _judged(job, latest))

    def check(self) -> None:
        """No result can come home without it, so its death must restart the scheduler."""
        if self._check and ray.wait([self._check], timeout=0)[0]:
            ray.get(self._check)
            self._check = self.handle.ready.remote()


def _judged(job: Job, latest: Mapping[str, Attempt]) -> list[Attempt]:
    """The plan's results that ASHA has seen."""
    attempts = (latest.get(trial.id) for trial in job.plan.trials)
    return [each for each in attempts if job.is_result(each) and each.rungs]
