"""Matches waiting trials with free slots, and decides what follows when an attempt ends."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from mltasks.engine.job import Job, Rules
from mltasks.engine.policy.backlog import Backlog
from mltasks.engine.policy.capacity import (
    JOINED_RAY,
    NOTHING,
    Assignment,
    Capacity,
    Resources,
    resources_of,
)
from mltasks.engine.policy.node_health import NodeHealth
from mltasks.engine.policy.programs import Programs
from mltasks.engine.policy.time_left import Load
from mltasks.plan import Needs, Trial
from mltasks.record import Attempt, Machine


def _numbers(job: Job, latest: Mapping[str, Attempt]) -> dict[str, int]:
    """The last attempt's number, for each trial that may get another."""
    others = (a for a in latest.values() if a.ending != "done" or not job.is_result(a))
    return {attempt.trial: attempt.number for attempt in others}


class Dispatcher:
    def __init__(
        self,
        job: Job,
        latest: Mapping[str, Attempt],
        now: float,
        lost: Iterable[Attempt] = (),
    ) -> None:
        """`lost` has the attempts that this job lost before its scheduler was restarted."""
        self._rules, self._version, self._again = job.rules, job.plan.version, job.again
        self.backlog = Backlog(job, latest, now)
        self._health = NodeHealth()
        self._nodes: dict[str, Capacity] = {}
        self._open: set[str] = set()  # Nodes with a free slot.
        self._numbers = _numbers(job, latest)
        self._losses = Counter(each.trial for each in lost if each.error != JOINED_RAY)
        self._drivers: set[str | None] = set()  # The steps whose trials start Ray tasks.
        self._lost_on: dict[str, str] = {}
        self._held: dict[str, tuple[str, float]] = {}
        self._programs = Programs()
        self._continuing: list[str] = []  # The nodes on which a trial with a successor has ended.
        self.running: dict[str, Assignment] = {}
        self.notices: list[str] = []
        self.expects_nodes = False  # Whether some are still being readied.
        self.taken: Callable[[str], Resources] = lambda _: NOTHING  # Of a node, by other sweeps.

    @property
    def finished(self) -> bool:
        return not (self.running or self.backlog)

    def wants(self, trial: str) -> bool:
        """Whether a trial is running or waiting to."""
        return trial in self.running or self.backlog.is_waiting(trial)

    def has_waiting(self, needs: Needs) -> bool:
        return self.backlog.has_waiting(needs)

    def replan(self, job: Job, latest: Mapping[str, Attempt], now: float) -> None:
        """Go on with another set of trials, or other rules. What runs is left to be finished."""
        running = {trial: each.attempt for trial, each in self.running.items()}
        self.backlog = Backlog(job, {**latest, **running}, now)
        self._numbers = _numbers(job, latest) | self._numbers
        for trial in filter(self.backlog.__contains__, running):
            self.backlog.discard(trial)
        for trial, _ in job.again.items() - self._again.items():  # It starts afresh.
            del self._losses[trial]
            self._health.forget(trial)
        self._rules, self._version, self._again = job.rules, job.plan.version, job.again

    def change_limits(self, rules: Rules, now: float) -> None:
        """Go on with the same trials and search, under another deadline or number of retries."""
        self._rules = rules
        self.backlog.change_limits(rules, now)

    def has_node(self, name: str) -> bool:
        return name in self._nodes

    def add_node(self, machine: Machine) -> None:
        capacity = self._nodes[machine.name] = Capacity(machine)
        for assignment in self.running.values():
            if assignment.attempt.node == machine.name:
                capacity.hold(assignment.allocation)
        if capacity.free_slots:
            self._open.add(machine.name)
        self._health.reset(machine.name)

    def remove_node(self, name: str) -> None:
        """Give a node no more work. Its running attempts still have to be finished."""
        self._nodes.pop(name, None)
        self._open.discard(name)

    def hold(self, attempt: Attempt, until: float) -> None:
        """Delay a trial's retry while its node, which may have the result, is still away."""
        self._held[attempt.trial] = (attempt.node, until)

    def assign(self, now: float) -> Iterator[Assignment]:
        """Fill every free slot: the longest trial to the fastest of the emptiest nodes."""
        if not self.backlog or (self._rules.order == "waves" and self.running):
            return
        if self.expects_nodes and self._rules.nodes:  # A timed run starts on all of them at once.
            return
        # A series stays on its slot, whose process has the imports and the compiled program.
        while self._continuing:
            node = self._continuing.pop()
            if node in self._open and not self._runs_a_trial_alone():
                yield from filter(None, [self._assign_to(node, now)])
        turns = [self._node_priority(node) for node in self._open]
        heapq.heapify(turns)
        while turns and self.backlog and not self._runs_a_trial_alone():
            node = heapq.heappop(turns)[-1]
            if assignment := self._assign_to(node, now):
                yield assignment
                if node in self._open:
                    heapq.heappush(turns, self._node_priority(node))

    def finish(self, attempt: Attempt, now: float) -> Attempt:
        """Take in an attempt that has ended, and return it as it is to be recorded."""
        if assignment := self.running.pop(attempt.trial, None):
            self.release(assignment)
        if attempt.trial not in self.backlog:  # An edit has dropped it, or its step is yet to come.
            return attempt
        if attempt.is_cancelled:  # That says nothing of its node.
            self.backlog.settle(attempt, now)
            self._numbers[attempt.trial] = attempt.number
            return attempt
        if attempt.error == JOINED_RAY:
            self._drivers.add(self.backlog.trial(attempt.trial).step)
            self.backlog.put_back(attempt.trial)
            self.notices.append(
                "The trainer calls ray.init(), so its trials are started again, and leave the "
                "cores to their own Ray tasks."
            )
            return attempt
        self._judge_node(attempt, now)
        if attempt.ending == "lost":
            self._losses[attempt.trial] += 1
            self._lost_on[attempt.trial] = attempt.node
            if (losses := self._losses[attempt.trial]) > self._rules.retries:
                error = f"given up after {losses} lost attempts: {attempt.error}"
                attempt = replace(attempt, ending="failed", error=error)
        if attempt.ending == "lost":
            self.backlog.put_back(attempt.trial)
        else:
            if self.backlog.successor(attempt.trial):
                self._continuing.append(attempt.node)
            self.backlog.settle(attempt, now)
        if attempt.ending in ("done", "stopped"):
            self._numbers.pop(attempt.trial, None)
        return attempt

    def retries_elsewhere(self) -> Iterator[Attempt]:
        """Requeue the failures that now look like their node's fault, and yield them as lost."""
        for attempt in self._health.retries_elsewhere(self._nodes):
            if attempt.trial not in self.backlog:  # Its step has finished without it.
                continue
            if self._fits_a_healthy_node(self.backlog.trial(attempt.trial).needs):
                self.backlog.put_back(attempt.trial)
                yield replace(attempt, ending="lost")

    def postpone(self, assignment: Assignment) -> None:
        """Take back a trial that has not started. Its allocation stays taken until released."""
        trial = assignment.trial.id
        del self.running[trial]
        self._numbers[trial] -= 1
        self.backlog.put_back(trial)

    def release(self, assignment: Assignment) -> None:
        if capacity := self._nodes.get(assignment.attempt.node):
            capacity.release(assignment.allocation)
            self._open.add(assignment.attempt.node)

    def seconds_left(self, now: float, ends: Mapping[str, float] = {}) -> float | None:
        """None without grounds. `ends` has the running trials whose epochs tell when they end."""
        machines = [capacity.machine for capacity in self._nodes.values()]
        slots = sum(machine.slots for machine in machines)
        # The rest are asked for, and other work has their resources.
        usable = sum(capacity.free_slots for capacity in self._nodes.values()) + len(self.running)
        load = Load(self.running.values(), ends, machines, min(1, usable / max(1, slots)))
        return self.backlog.seconds_left(load, now)

    def _judge_node(self, attempt: Attempt, now: float) -> None:
        if attempt.node in self._nodes:
            self._health.observe(attempt, now)
        if (proof := self._health.blame(attempt)) and proof.node in self._nodes:
            self.notices.append(
                f"{proof.node} failed several trials in a row, and is set aside, since one of "
                f"them has now run well on {attempt.node}. Its error on {proof.node}: {proof.error}"
            )

    def _runs_a_trial_alone(self) -> bool:
        return len(self.running) == 1 and next(iter(self.running.values())).trial.needs.alone

    def _node_priority(self, node: str) -> tuple[float, float, str]:
        capacity = self._nodes[node]
        return -capacity.free_slots / capacity.machine.slots, self.backlog.slowness(node), node

    def _assign_to(self, node: str, now: float) -> Assignment | None:
        capacity = self._nodes[node]
        resting, taken = self._health.is_resting(node, now), self.taken(node)

        def fits(needs: Needs) -> bool:
            if needs.alone and (self.running or self.expects_nodes):
                return False
            if resting and self._fits_a_healthy_node(needs):
                return False
            return capacity.fits(needs, taken)

        def allowed(trial: Trial) -> bool:
            last_node, until = self._held.get(trial.id, (node, now))
            if last_node not in self._nodes and now < until:
                return False
            if self._lost_on.get(trial.id) == node and self._is_free_elsewhere(trial.needs, node):
                return False
            shunned = self._health.failed_on(trial.id) == node and self._health.is_suspect(node)
            return not (shunned and self._fits_a_healthy_node(trial.needs))

        preference = partial(self._programs.preference, (node, capacity.next_slot))
        trial = self.backlog.take(fits, allowed, preference)
        if trial is None:
            return None
        allocation = capacity.take(trial.needs)
        self._programs.note((node, allocation.slot), trial)
        if not capacity.free_slots:
            self._open.remove(node)
        number = self._numbers[trial.id] = self._numbers.get(trial.id, 0) + 1
        cpus = (
            sum(n.machine.cpus for n in self._nodes.values())
            if trial.needs.alone
            else allocation.cpus
        )
        attempt = Attempt(trial.id, number, node, allocation.slot, cpus, now, version=self._version)
        resources = resources_of(trial.needs, 0 if trial.step in self._drivers else cpus)
        is_continued = self.backlog.successor(trial.id) is not None
        self.running[trial.id] = Assignment(trial, attempt, allocation, resources, is_continued)
        return self.running[trial.id]

    def _is_free_elsewhere(self, needs: Needs, node: str) -> bool:
        others = (name for name in self._open - {node} if not self._health.is_suspect(name))
        return any(self._nodes[name].fits(needs, self.taken(name)) for name in others)

    def _fits_a_healthy_node(self, needs: Needs) -> bool:
        """If not, nothing is gained by keeping a trial from a suspect one."""
        return any(
            not self._health.is_suspect(name) and Capacity(capacity.machine).fits(needs)
            for name, capacity in self._nodes.items()
        )
