"""A scheduler's part in the queue: it reads the other sweeps' claims, and makes its own."""

import os
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace

from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.policy.autoscaling import is_timed
from mltasks.engine.policy.dispatcher import Dispatcher
from mltasks.engine.policy.sharing import SETTLE_SECONDS, Claim, Others, RecentOthers, Work
from mltasks.engine.pool import Pool
from mltasks.engine.sweep_queue import Place, SweepQueue
from rayrig_common.messages import listing

_LOOK_SECONDS = 0.2
_MOST_OF_TIME = 0.02  # That looking may take, with very many trials or nodes.
_PULSE_SECONDS = 5  # While the claim stays the same.
_RETURN_SECONDS = 15  # After a reboot, for the other sweeps to be started too.
_SET_UP_SECONDS = 120  # For which a node is claimed although it is not ready for the trials.
_FOREIGN_SECONDS = 600  # For which a timed sweep waits for other work, which may never end.
_LAG_SECONDS = 3  # Of Ray's figures.
_LEAST_USE = 0.001  # Of a core or a GPU.
_MOST_NAMED = 3

_Claims = dict[Place, Claim]


class Turn:
    """Without a queue, as in a Slurm job, it is always the sweep's turn."""

    def __init__(
        self, folder: SweepFolder, dispatcher: Dispatcher, pool: Pool, *, is_resumed: bool
    ) -> None:
        self._folder, self._dispatcher, self._pool = folder, dispatcher, pool
        self._queue, self._recent = SweepQueue.of(folder), RecentOthers()
        dispatcher.taken = self._recent.taken
        self._others_due_until = time.monotonic() + _RETURN_SECONDS * is_resumed
        self._look_at = self._pulse_at = 0.0
        self._published: Claim | None = None
        self._unready_since: dict[str, float] = {}
        self._busy_nodes: list[str] = []  # With work that is not in the queue,
        self._busy_since = 0.0  # and since when a timed sweep has had only that before it.
        self._waits_for: str | None = None
        self._job: Job | None = None
        self._is_timed = self._has_waited = self._has_begun = self._gives_way = False
        self.is_held_back = False  # Whether trials wait that could start, but for other sweeps.
        self.came: float | None = None  # When the first trial got its slot, if it had to wait.
        self.notices: list[str] = []

    def update(self, job: Job) -> None:
        """Call it before the first trials are handed out, and again after each time."""
        if self._queue is None:
            return
        if self._dispatcher.running and not self._has_begun:
            self._has_begun, self.came = True, time.time() if self._has_waited else None
            if self._busy_nodes:
                self.notices.append(
                    f"Other work still runs on {listing(self._busy_nodes, _MOST_NAMED)}. The "
                    "trials begin beside it, so their timings may be too long."
                )
        if (began := time.monotonic()) >= self._look_at:
            self._publish(self._queue, job, self._look(self._queue, job))
            pause = (time.monotonic() - began) / _MOST_OF_TIME
            self._look_at = began + min(max(_LOOK_SECONDS, pause), SETTLE_SECONDS)
        if self._gives_way:
            self._pool.close_idle_slots()

    def stand_by(self, job: Job) -> None:
        """While the scheduler cannot go on, it keeps its place and claims only what it holds."""
        if self._queue:
            last = self._published or Claim()
            self._publish(
                self._queue, job, replace(last, wanted=last.held, wants_other_nodes=False)
            )
            self._pool.close_idle_slots()

    def told(self, job_state: JobState) -> JobState:
        """With what the sweep waits for. How long that takes is not known."""
        if not self.is_held_back:
            return job_state
        return replace(job_state, seconds_left=None, waits_for=self._waits_for)

    def leave(self, job: Job) -> None:
        if self._queue:
            self._queue.leave(job.id)

    def _look(self, queue: SweepQueue, job: Job) -> Claim:
        if job is not self._job:
            self._job, self._is_timed = job, is_timed(job)
        ahead, behind = self._other_sweeps(queue, job)
        others, is_alone = Others([*ahead.values()], [*behind.values()]), not (ahead or behind)
        waited = None  # For work that is not in the queue.
        if self._is_timed:
            others = others.for_timed_sweep(has_begun=self._has_begun)
            waited = self._wait_for_foreign_work(is_next=not (self._has_begun or others.ahead))
        if waited is not None:
            others, is_alone = Others([Claim()]), False
        work = self._work(with_waiting=not is_alone)
        self._recent.see(others, time.monotonic())
        self.is_held_back = work.is_held_back(self._recent)
        self._gives_way = self.is_held_back or not (is_alone or work.waiting)
        if work.running or not self.is_held_back:
            self._waits_for = None
        elif waited is not None:
            if waited > _LAG_SECONDS:
                nodes = listing(self._busy_nodes, _MOST_NAMED)
                self._has_waited = True
                self._waits_for = f"The sweep is timed, and waits for other work to leave {nodes}."
        elif work.is_held_back(others):
            self._has_waited, self._waits_for = True, _in_words(ahead, behind)
        if self._is_timed:
            return Claim(is_timing=self._has_begun)
        is_choosy = any(needs.gpus or needs.memory for needs in work.waiting)
        claim = work.claim(others, self._pool.reserved() if is_choosy else {})
        if is_alone:  # A newcomer is to wait for the next look.
            claim = Claim(claim.held)
        return claim.with_all_gpus(work.machines) if self._pool.is_embedded else claim

    def _wait_for_foreign_work(self, *, is_next: bool) -> float | None:
        """How long the sweep has waited, if it still does. Ray sees what the queue cannot."""
        now, was_busy = time.monotonic(), bool(self._busy_nodes)
        reserved = self._pool.reserved() if is_next and not self._pool.is_embedded else {}
        self._busy_nodes = sorted(
            node for node, used in reserved.items() if max(used.cpus, used.gpus) > _LEAST_USE
        )
        if not was_busy:
            self._busy_since = now
        waited = now - self._busy_since
        return waited if self._busy_nodes and waited < _FOREIGN_SECONDS else None

    def _other_sweeps(self, queue: SweepQueue, job: Job) -> tuple[_Claims, _Claims]:
        """Those ahead, and those behind."""
        claims = queue.claims(Claim() if time.monotonic() < self._others_due_until else None)
        own = next((place for place in queue.places() if place.job == job.id), None)
        if own is None:
            with suppress(OSError):  # The disk is full.
                queue.join(job, self._folder)
        rest = {place: claim for place, claim in claims.items() if place.job != job.id}
        ahead = {place: claim for place, claim in rest.items() if own is None or place < own}
        return ahead, {place: claim for place, claim in rest.items() if place not in ahead}

    def _work(self, *, with_waiting: bool) -> Work:
        """Counting the waiting trials is the dear part."""
        now, machines = time.monotonic(), self._pool.machines
        unready = (each.name for each in machines if not self._dispatcher.has_node(each.name))
        self._unready_since = {name: self._unready_since.get(name, now) for name in unready}
        running = defaultdict(list)
        for assignment in self._dispatcher.running.values():
            running[assignment.attempt.node].append(assignment.trial.needs)
        late = (name for name, at in self._unready_since.items() if now > at + _SET_UP_SECONDS)
        unusable = [name for name in late if name not in running]
        usable = [machine for machine in machines if machine.name not in unusable]
        waiting = Counter(self._dispatcher.backlog.waiting_needs() if with_waiting else ())
        return Work(usable, dict(running), waiting, unusable)

    def _publish(self, queue: SweepQueue, job: Job, claim: Claim) -> None:
        if claim != self._published or time.monotonic() > self._pulse_at:
            with suppress(OSError):  # The disk is full. The others then go on without this sweep.
                queue.publish(job.id, claim, supervisor=os.getppid())
                self._published, self._pulse_at = claim, time.monotonic() + _PULSE_SECONDS


def _in_words(ahead: _Claims, behind: _Claims) -> str:
    if ahead:
        return f"It is number {len(ahead) + 1} in the queue, behind {listing(ahead, _MOST_NAMED)}."
    busy = (place for place, claim in behind.items() if claim.held or claim.is_timing)
    return f"It is first in the queue, and waits for trials of {listing(busy, _MOST_NAMED)} to end."
