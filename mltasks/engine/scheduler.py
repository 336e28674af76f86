"""The `ray.wait` loop: fill every free slot, record what has happened, wait for more."""

import sqlite3
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from mltasks.engine import live
from mltasks.engine.entries import EarlierPlan, JobState, JournalEntry, Notice, Reply
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.notices import IdleTime, Notices
from mltasks.engine.policy.capacity import unmet_needs
from mltasks.engine.policy.dispatcher import Dispatcher
from mltasks.engine.policy.epochs import Paces
from mltasks.engine.policy.reservation import OverrunWarning
from mltasks.engine.pool import Event, Joined, Left, Pool, Postponed, Recovered, Released, Started
from mltasks.engine.requests import place_grids
from mltasks.engine.steering import Steering
from mltasks.engine.steps.ready import ReadySteps
from mltasks.engine.trial_files import hand_on_checkpoint, store_files
from mltasks.engine.turn import Turn
from mltasks.engine.worker.runner.accounting import is_disk_full
from mltasks.record import Attempt, Launch, Machine
from rayrig_common.files import sync

_POLL_SECONDS = 0.2
_NODE_POLL_SECONDS = 1
_HOLD_SECONDS = 45  # For a node to join that may hold a result, or the files that it left.
_PATIENCE_SECONDS = 600  # With work waiting and no node that can take it.

T = TypeVar("T")


class Scheduler:
    """Runs the job in a folder's journal on a pool."""

    def __init__(self, folder: SweepFolder, journal: Journal, pool: Pool) -> None:
        self._folder, self._journal, self._pool = folder, journal, pool
        self._job = job = journal.job()
        now = time.time()
        launches = list(journal.all(Launch))
        self._resumed = any(launch.requested == job.requested for launch in launches)
        self._earlier_machines = [machine for launch in launches for machine in launch.machines]
        self._launch = Launch(job.requested, scheduling=now)
        ours = (attempt for attempt in journal.all(Attempt) if attempt.started >= job.requested)
        lost = [attempt for attempt in ours if attempt.ending == "lost"]
        orphans = journal.abandon_running("the head or its scheduler was restarted", now)
        latest = journal.latest()
        self._failed = job.failures(latest)
        self._dispatcher = Dispatcher(job, latest, now, lost)
        self._paces = Paces(partial(live.last_point, folder))
        self._steps = ReadySteps(folder, job, latest)
        pool.open(job, latest, self._dispatcher)
        self._turn = Turn(folder, self._dispatcher, pool, is_resumed=self._resumed)
        self._steering = Steering(journal, pool, self._dispatcher)
        self._unwritten: list[JournalEntry] = []
        self._has_moved_files = False  # Since the last commit.
        self._notices = Notices(self._unwritten.append, time.time)
        self._idle = IdleTime(pool, self._notices, time.monotonic())
        self._overrun = OverrunWarning()
        for attempt in (*orphans, *filter(job.lacks_files, latest.values())):
            self._dispatcher.hold(attempt, until=now + _HOLD_SECONDS)
        for orphan in orphans:
            self._accept(orphan)

    def run(self) -> None:
        self._poll_nodes()
        place_grids(self._journal)
        self._steer()  # First, since an edit may remove the row that fits no node.
        last = self._refusal() or self._loop()
        for trial in list(self._dispatcher.running):
            lost = self._pool.cancel(trial, "the sweep was stopped")
            if (ended := self._steering.as_asked(lost)).is_cancelled:
                self._accept(ended)
            else:
                self._unwritten.append(lost)
        self._unwritten += [*self._steering.replies(time.time()), last]
        self._commit()
        self._turn.leave(self._job)
        self._pool.close()
        live.tidy(self._folder)

    def _loop(self) -> JobState:
        poll_at = time.monotonic()
        self._open_steps()
        self._share_nodes()
        while not (ending := self._ending()):
            self._dispatcher.expects_nodes = self._pool.is_setting_up_nodes
            for assignment in self._dispatcher.assign(time.time()):
                if self._pool.start(assignment):
                    self._unwritten.append(assignment.attempt)
            self._share_nodes()
            self._commit()  # The disk's wait overlaps the trials just started.
            for event in self._pool.wait(_POLL_SECONDS):
                self._handle(event)
                if isinstance(event, Attempt) and event.ending == "lost":
                    poll_at = 0  # Or a dead node would get the retries, and use them up.
            if time.monotonic() > poll_at:
                self._poll_nodes()
                ends = self._paces.ends(self._dispatcher.running.values(), time.time())
                job_state = JobState(self._dispatcher.seconds_left(time.time(), ends))
                self._unwritten.append(self._turn.told(job_state))
                self._unwritten += self._overrun.notices(
                    self._job.rules, job_state.seconds_left, time.time()
                )
                poll_at = time.monotonic() + _NODE_POLL_SECONDS
            self._steer()
            self._open_steps()
        return ending

    def _steer(self) -> None:
        for name, request in self._steering.new_requests(self._job, time.monotonic()).items():
            self._commit()
            for step in self._steering.carry_out(name, request, self._job, time.time()):
                match step:
                    case Job():
                        self._go_on_with(step)
                    case EarlierPlan() | Notice() | Reply():
                        self._unwritten.append(step)
                    case _:
                        self._handle(step)
            self._commit()
            place_grids(self._journal)
        self._unwritten += self._steering.replies(time.time())

    def _go_on_with(self, job: Job) -> None:
        earlier = self._job
        self._job = self._steps.job = job
        if job is not earlier:
            self._unwritten.append(job)
            if _work_of(job) == _work_of(earlier):
                self._dispatcher.change_limits(job.rules, time.time())
                return
        latest = self._journal.latest()
        latest |= {each.trial: each for each in self._unwritten if isinstance(each, Attempt)}
        self._failed = job.failures(latest)
        if job.plan.steps:
            self._steps.is_due = True
        else:
            self._dispatcher.replan(job, latest, time.time())

    def _share_nodes(self) -> None:
        self._turn.update(self._job)
        while self._turn.notices:
            self._notices.give(self._turn.notices.pop())
        if self._turn.came != self._launch.turn:
            self._launch = replace(self._launch, turn=self._turn.came)
            self._unwritten.append(self._launch)

    def _open_steps(self) -> None:
        if self._steps.is_due:
            self._when_there_is_room(
                lambda: self._dispatcher.replan(
                    self._steps.advance(), self._steps.latest, time.time()
                )
            )
            if self._steps.job is not self._job:
                self._job = self._steps.job
                self._unwritten.append(self._job)

    def _refusal(self) -> JobState | None:
        if self._resumed or self._job.elastic:  # Some nodes may not be there yet.
            return None
        machines, wanted = self._pool.machines, self._job.rules.nodes or 0
        problems = unmet_needs(self._job.missing(self._journal.latest()), machines)
        if len(machines) < wanted:
            usable = f"only {len(machines)} are alive and have CPUs"
            problems = [f"on {wanted} nodes: {usable}. See `rayrig status`."]
        return JobState(ending="refused", problem="\n".join(problems)) if problems else None

    def _ending(self) -> JobState | None:
        now, stop_at = time.time(), self._job.rules.stop_at
        is_occupied = bool(self._dispatcher.running) or self._turn.is_held_back
        self._idle.count(time.monotonic(), is_occupied=is_occupied)
        if self._dispatcher.finished:
            return JobState(ending="complete")
        if self._folder.stop_request.exists() or not self._folder.journal.exists():
            return JobState(ending="stopped")
        if stop_at is not None and now >= stop_at:
            return JobState(ending="deadline")
        if (most := self._job.rules.max_fails) and len(self._failed) >= most:
            return JobState(ending="max_fails")
        if self._idle.seconds > _PATIENCE_SECONDS:
            problem = "No node that can run the remaining trials is alive. See `rayrig status`."
            return JobState(ending="broken", problem=problem)
        return None

    def _poll_nodes(self) -> None:
        for event in self._pool.poll_nodes():
            self._handle(event)
        if self._job.elastic:
            self._pool.ask_for_nodes(self._dispatcher.backlog.waiting_needs())

    def _handle(self, event: Event) -> None:
        match event:
            case Attempt():
                self._accept(event)
            case Started(attempt):
                self._unwritten.append(attempt)
            case Postponed(assignment):
                self._dispatcher.postpone(assignment)
            case Released(assignment):
                self._dispatcher.release(assignment)
            case Recovered(attempt):
                if attempt.trial in self._dispatcher.running:
                    reason = "an earlier attempt's result was found"
                    self._unwritten.append(self._pool.cancel(attempt.trial, reason))
                self._accept(attempt)
            case Joined(machine):
                self._add_node(machine)
            case Left(node, message, is_lost):
                self._dispatcher.remove_node(node)
                self._notices.give_once(message, f"{node} is lost" if is_lost else None)
                self._notices.check_for_full_disk(node, message)

    def _add_node(self, machine: Machine) -> None:
        self._dispatcher.add_node(machine)
        others = [known for known in self._launch.machines if known.name != machine.name]
        self._launch = replace(self._launch, machines=[*others, machine])
        self._unwritten.append(self._launch)
        self._notices.check_node(machine, self._job, self._earlier_machines)

    def _accept(self, attempt: Attempt) -> None:
        if attempt.ending == "lost":
            self._notices.check_for_full_disk(attempt.node, attempt.error or "")
        hand_on_checkpoint(self._folder, attempt, self._dispatcher.backlog.successor(attempt.trial))
        attempt = self._dispatcher.finish(self._steering.as_asked(attempt), time.time())
        while self._dispatcher.notices:
            self._notices.give_once(self._dispatcher.notices.pop())
        self._has_moved_files |= self._when_there_is_room(
            partial(store_files, self._folder, attempt)
        )
        if attempt.is_cancelled:
            attempt = replace(attempt, metrics=live.last_point(self._folder, attempt))
        for ended in (attempt, *self._dispatcher.retries_elsewhere()):
            if ended.ending == "failed":
                self._failed.add(ended.trial)
            else:
                self._failed.discard(ended.trial)
            self._steps.note(ended)
            self._unwritten.append(ended)

    def _commit(self) -> None:
        if self._has_moved_files:
            self._when_there_is_room(lambda: sync(self._folder.root / "trials"))
        if self._unwritten:
            self._when_there_is_room(lambda: self._journal.write(*self._unwritten))
        self._unwritten.clear()
        self._has_moved_files = False

    def _when_there_is_room(self, write: Callable[[], T]) -> T:
        """While the disk is full, results wait here and on their nodes."""
        while True:
            try:
                return write()
            except (OSError, sqlite3.OperationalError) as error:
                passing = is_disk_full(error) or isinstance(error, sqlite3.OperationalError)
                if not passing or self._folder.stop_request.exists():
                    raise
                self._turn.stand_by(self._job)
                time.sleep(1)


def _work_of(job: Job) -> tuple[object, ...]:
    """What the waiting trials and a search are made from."""
    return job.plan, job.again, job.rules.search, job.rules.goal
