"""What a scheduler tells of its nodes, and of the time in which no trial runs."""

import errno
import os
from collections.abc import Callable, Sequence

from mltasks.engine.entries import Notice
from mltasks.engine.job import Job
from mltasks.engine.packages import package_notice
from mltasks.engine.pool import Pool
from mltasks.record import Machine

_SENDING_SECONDS = 300  # Between two notices that trials wait for their files.
_CROWDED_SECONDS = 20  # Before a notice that Ray has no resources free.
_REPEAT_SECONDS = 60  # Between two notices of one node's full disk.
_LONGEST_STEP_SECONDS = 1  # Beyond it, the scheduler itself was held up.
_FULL_DISK = ("the disk is full", os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


class Notices:
    def __init__(self, write: Callable[[Notice], None], clock: Callable[[], float]) -> None:
        self._write, self._clock = write, clock
        self._given: set[str] = set()
        self._full_at: dict[str, float] = {}  # When each node's disk was last said to be full.

    def give(self, message: str, event: str | None = None) -> None:
        self._write(Notice(self._clock(), message, event))

    def give_once(self, message: str, event: str | None = None) -> None:
        if message not in self._given:
            self._given.add(message)
            self.give(message, event)

    def check_node(self, machine: Machine, job: Job, earlier: Sequence[Machine]) -> None:
        """For one that has joined. `earlier` has those of the run folder's other launches."""
        if notice := package_notice(machine, earlier):
            self.give_once(notice)
        needs = (trial.needs for trial in job.plan.trials)
        if machine.gpus and not any(each.gpus or each.alone for each in needs):
            self.give_once("No row has `gpus`, so the trials do not use the nodes' GPUs.")

    def check_for_full_disk(self, node: str, error: str) -> None:
        """Not only once, since a launcher that attaches later shows only new notices."""
        now = self._clock()
        is_due = now > self._full_at.get(node, 0) + _REPEAT_SECONDS
        if is_due and any(sign in error for sign in _FULL_DISK):
            self._full_at[node] = now
            self.give(
                f"Work on {node} was cut short because its disk is full. Make room there: a trial "
                "is tried again only as often as --retries allows."
            )


class IdleTime:
    """Sending files to a node does not count, nor a wait for other work or disk space."""

    def __init__(self, pool: Pool, notices: Notices, now: float) -> None:
        self._pool, self._notices = pool, notices
        self._looked_at = self._sending_since = now
        self._crowded_seconds = 0.0
        self.seconds = 0.0  # For which work has waited with no node that can take it.

    def count(self, now: float, *, is_occupied: bool) -> None:
        """`now` is monotonic. A sweep is occupied while it runs trials, or waits in the queue."""
        step, self._looked_at = min(now - self._looked_at, _LONGEST_STEP_SECONDS), now
        is_crowded = self._pool.is_waiting_for_resources
        self._crowded_seconds = self._crowded_seconds + step if is_crowded else 0
        if self._crowded_seconds > _CROWDED_SECONDS:
            self._notices.give_once(
                "Other work holds the cores, GPUs or memory that the trials need. They start "
                "as soon as Ray has those free."
            )
        if is_occupied or is_crowded:
            self.seconds, self._sending_since = 0, now
        elif not self._pool.is_setting_up_nodes:
            self.seconds += step
            self._sending_since = now
        elif now > self._sending_since + _SENDING_SECONDS:
            self._sending_since = now
            self._notices.give(
                "Nodes are still receiving the sweep's files, and no trial runs. If those are "
                "small, check the network between the nodes."
            )
