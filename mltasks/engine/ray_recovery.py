"""Fetch what a node kept: results that the head has missed, and files that `--keep` now wants."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import ray
from ray.exceptions import RayError

from mltasks.engine.job import Job
from mltasks.engine.pool import Event, Recovered, Remaining
from mltasks.engine.ray_node import BESIDE_TRIALS, RayNode
from mltasks.engine.ray_slots import Calls, on_head_clock
from mltasks.engine.remote import remote_task
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.outputs import fetch_left
from mltasks.record import Attempt

_deliver = remote_task(NodeFolder.deliver, **BESIDE_TRIALS, max_retries=0)
_fetch_left = remote_task(fetch_left, **BESIDE_TRIALS, max_retries=0)


class Recovery:
    def __init__(
        self,
        job: Job,
        latest: Mapping[str, Attempt],
        calls: Calls,
        remaining: Remaining,
        after_each: Callable[[RayNode], Iterator[Event]],
    ) -> None:
        self._calls, self._remaining, self._after_each = calls, remaining, after_each
        self._lacking_files = [
            each
            for each in latest.values()
            if job.lacks_files(each) and each.trial not in job.again
        ]

    def start(
        self, job: Job, node: RayNode, folder: NodeFolder, receipts: Iterable[Attempt]
    ) -> None:
        """For a node that has just been set up. `RayNode.recovering` counts what is yet to come."""
        for attempt in receipts:
            holds = attempt.ending != "failed" and job.again.get(attempt.trial, 0) < attempt.number
            if holds and self._remaining.wants(attempt.trial):
                on_time = on_head_clock(attempt, node.lag, earliest=0)
                self._await(node, on_time, node.call(_deliver, folder, attempt))
        for attempt in self._lacking_files:
            if attempt.node == node.machine.name and self._remaining.wants(attempt.trial):
                self._await(node, attempt, node.call(_fetch_left, folder, attempt, job.rules.keep))

    def _await(self, node: RayNode, attempt: Attempt, call: Any) -> None:
        node.recovering += 1
        self._calls[call] = partial(self._recovered, node, attempt)

    def _recovered(self, node: RayNode, attempt: Attempt, call: Any) -> Iterator[Event]:
        node.recovering -= 1
        try:
            attempt = ray.get(call) or attempt  # With more files, it has fewer left.
        except RayError:
            pass  # Then the trial runs again, like any that was lost.
        else:
            if self._remaining.wants(attempt.trial):
                yield Recovered(attempt)
        yield from self._after_each(node)
