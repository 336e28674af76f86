"""The slots that a sweep holds in Ray. Each is an actor with the resources of one trial.

A slot runs one trial after another, so that Ray schedules it only once. It is closed when no trial
wants it, and its resources are then free for other work.
"""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from mltasks.engine.job import Rules
from mltasks.engine.policy.capacity import Assignment, Resources, resources_of
from mltasks.engine.pool import Event, Postponed, Released, Remaining, Started
from mltasks.engine.ray_node import RayNode
from mltasks.engine.remote import remote_actor
from mltasks.engine.worker.slot import SlotActor
from mltasks.engine.worker.slot_config import SlotConfig
from mltasks.plan import Needs
from mltasks.record import Attempt

Calls = dict[Any, Callable[[Any], Iterator[Event]]]  # What to do when each remote call returns.

_POSTPONE_SECONDS = 5
_IDLE_SECONDS = 1
_YIELD_SECONDS = 30
_JOINING_SECONDS = 30  # For which a slot on a new node is kept, while that node is set up.
_MOST_FOR_NEW_NODES = 256  # Of one size.

_SlotActor = remote_actor(SlotActor, enable_task_events=False)


@dataclass(eq=False)
class _Slot:
    actor: Any
    resources: Resources
    call: Any  # The one that is awaited.
    config: SlotConfig | None = None  # That of its first trial.
    close_at: float = math.inf  # If it is still idle then.


@dataclass(eq=False)
class _Use:
    """A slot, and the assignment that it runs or was asked for."""

    slot: _Slot
    node: RayNode
    assignment: Assignment
    is_postponed: bool = False


class RaySlots:
    def __init__(self, rules: Rules, calls: Calls, remaining: Remaining) -> None:
        self._calls, self._remaining = calls, remaining
        in_waves = rules.order == "waves"
        self._idle_seconds = math.inf if in_waves else _IDLE_SECONDS
        # A timed run must put its trials where it planned to.
        self._postpone_seconds = math.inf if in_waves or rules.nodes else _POSTPONE_SECONDS
        self._asked: list[_Use] = []
        self._running: dict[str, _Use] = {}
        self._idle: dict[str, list[_Slot]] = defaultdict(list)  # By node id.
        self._for_new_nodes: dict[Resources, list[_Slot]] = defaultdict(list)
        self._ended: list[_Use] = []

    @property
    def is_waiting_for_resources(self) -> bool:
        return bool(self._asked and not self._running)

    def start(self, node: RayNode, assignment: Assignment) -> bool:
        resources, idle = assignment.resources, self._idle[node.id]
        if not resources.cpus:  # It leaves the cores to Ray tasks of its own.
            self._close_idle(lambda _, slot: slot.resources.cpus > 0)
        if slot := next((each for each in reversed(idle) if each.resources == resources), None):
            idle.remove(slot)
            self._run(_Use(slot, node, assignment))
            return True
        slot = _new_slot(resources, scheduling_strategy=node.strategy)
        self._asked.append(use := _Use(slot, node, assignment))
        self._calls[slot.call] = partial(self._granted, use)
        return False

    def cancel(self, trial: str, reason: str) -> Attempt:
        asked = (u for u in self._asked if u.assignment.trial.id == trial and not u.is_postponed)
        if (use := self._running.pop(trial, None)) is None:
            self._asked.remove(use := next(asked))
        self._close(use.slot)
        return replace(use.assignment.attempt, finished=time.time(), ending="lost", error=reason)

    def where(self, trial: str) -> tuple[RayNode, Attempt] | None:
        """None unless it has its slot."""
        use = self._running.get(trial)
        return (use.node, use.assignment.attempt) if use else None

    def revisions_on(self, node: RayNode) -> set[int]:
        """Those of the job's files that the node's running trials use."""
        configs = (use.slot.config for use in self._running.values() if use.node is node)
        return {config.node_folder.revision for config in configs if config}

    def tidy(self) -> Iterator[Event]:
        """Postpone the trials whose slots do not come, and give up the slots that none wants."""
        while self._ended:
            use = self._ended.pop()
            use.node.journaled.append(use.assignment.attempt)
        now = time.time()
        for use in self._asked[::-1]:  # The last to be put back is the next to run.
            assignment = use.assignment
            if use.is_postponed and not self._remaining.has_waiting(assignment.trial.needs):
                self._withdraw(use)
                yield Released(assignment)
            elif not use.is_postponed and now > assignment.attempt.started + self._postpone_seconds:
                use.is_postponed = True
                yield Postponed(assignment)
        short_of_room = {use.node.id for use in self._asked}
        self._close_idle(lambda node, slot: node in short_of_room or now > slot.close_at)
        # Or two sweeps that keep their slots could each wait for those of the other.
        asked_at = (use.assignment.attempt.started for use in self._asked)
        if self.is_waiting_for_resources and now > min(asked_at) + _YIELD_SECONDS:
            self.close_idle()

    def ask_for_nodes(self, waiting: Iterable[Needs], known: Collection[str]) -> None:
        """Ask for slots on none of the `known` nodes. Ray's autoscaler adds nodes to hold them."""
        wanted = Counter(resources_of(each, each.cpus or 1) for each in waiting if not each.node)
        wanted -= Counter(s.resources for idle in self._idle.values() for s in idle)
        selector = {"ray.io/node-id": f"!in({','.join(known)})"}
        for resources in wanted.keys() | self._for_new_nodes.keys():
            slots = self._for_new_nodes[resources]
            count = min(wanted[resources], _MOST_FOR_NEW_NODES)
            while len(slots) > count:
                self._close(slots.pop())
            while len(slots) < count:
                slots.append(slot := _new_slot(resources, label_selector=selector))
                self._calls[slot.call] = partial(self._granted_on_new_node, slot)

    def leave(self, node: RayNode, reason: str | None) -> Iterator[Event]:
        """Give up a node's slots. Without a `reason` for ending them, running trials go on."""
        self._close_idle(lambda node_id, _: node_id == node.id)
        for use in [use for use in self._asked if use.node is node]:
            self._withdraw(use)
            if not use.is_postponed:
                yield Postponed(use.assignment)
        for trial, use in list(self._running.items()):
            if reason and use.node is node:
                yield self.cancel(trial, reason)

    def take_idle(self, node: RayNode) -> Any:
        """The actor of one of the node's idle slots, or None. The caller must end it."""
        idle = self._idle[node.id]
        return idle.pop().actor if idle else None

    def close_idle(self) -> None:
        self._close_idle(lambda *_: True)

    def close(self) -> None:
        self.close_idle()
        self._stop_asking_for_nodes()
        for use in list(self._asked):
            self._withdraw(use)

    def _granted(self, use: _Use, call: Any) -> Iterator[Event]:
        try:
            ray.get(call)
        except RayError as error:
            if use.is_postponed:
                self._withdraw(use)
                yield Released(use.assignment)
            else:
                yield self._lost(use, error)
            return
        self._asked.remove(use)
        if use.is_postponed:
            self._keep(use.node.id, use.slot, self._idle_seconds)
            yield Released(use.assignment)
        else:
            self._run(use)
            yield Started(use.assignment.attempt)

    def _granted_on_new_node(self, slot: _Slot, call: Any) -> Iterator[Event]:
        self._for_new_nodes[slot.resources].remove(slot)
        try:
            node_id = ray.get(call)
        except RayError:
            return
        for use in self._asked:  # The node may have joined while this slot was starting.
            if (use.node.id, use.slot.resources) == (node_id, slot.resources):
                self._close(use.slot)
                use.slot = slot
                yield from self._granted(use, call)
                return
        self._keep(node_id, slot, _JOINING_SECONDS)

    def _run(self, use: _Use) -> None:
        slot, node = use.slot, use.node
        config = None if slot.config else node.config
        slot.call = slot.actor.run.remote(use.assignment, node.journaled, config)
        slot.config, node.journaled = node.config, []
        self._calls[slot.call] = partial(self._finished, use)
        self._running[use.assignment.trial.id] = use

    def _finished(self, use: _Use, call: Any) -> Iterator[Event]:
        try:
            attempt, clock = ray.get(call)
        except RayError as error:
            yield self._lost(use, error)
            return
        node, sent = use.node, use.assignment.attempt
        del self._running[sent.trial]
        self._ended.append(use)
        if use.slot.config is node.config:
            self._keep(node.id, use.slot, self._idle_seconds)
        else:  # It has the files from before an edit.
            self._close(use.slot)
        node.lag = min(node.lag, time.time() - clock)
        sending = round(clock - attempt.finished, 4)
        attempt = on_head_clock(attempt, node.lag, earliest=sent.started)
        waiting = round(attempt.started - sent.started, 4)
        yield replace(attempt, startup_seconds=waiting, transfer_seconds=sending)

    def _lost(self, use: _Use, error: RayError) -> Attempt:
        sent = use.assignment.attempt
        return self.cancel(sent.trial, f"lost its worker on {sent.node}: {cause_of(error)}")

    def _keep(self, node_id: str, slot: _Slot, seconds: float) -> None:
        slot.close_at = time.time() + seconds
        self._idle[node_id].append(slot)

    def _withdraw(self, use: _Use) -> None:
        self._asked.remove(use)
        self._close(use.slot)

    def _close_idle(self, is_due: Callable[[str, _Slot], bool]) -> None:
        for node_id, idle in self._idle.items():
            for slot in [slot for slot in idle if is_due(node_id, slot)]:
                idle.remove(slot)
                self._close(slot)
                if not slot.config:  # Or the next of them would take its place, as unwanted.
                    self._stop_asking_for_nodes()

    def _stop_asking_for_nodes(self) -> None:
        for slots in self._for_new_nodes.values():
            while slots:
                self._close(slots.pop())

    def _close(self, slot: _Slot) -> None:
        self._calls.pop(slot.call, None)
        ray.kill(slot.actor)


def _new_slot(resources: Resources, **where: object) -> _Slot:
    actor = _SlotActor.options(
        num_cpus=resources.cpus, num_gpus=resources.gpus, memory=resources.memory, **where
    ).remote()
    return _Slot(actor, resources, actor.node_id.remote())


def on_head_clock(attempt: Attempt, lag: float, earliest: float) -> Attempt:
    assert attempt.finished is not None
    started = max(earliest, attempt.started + lag)
    return replace(attempt, started=started, finished=max(started, attempt.finished + lag))


def cause_of(error: RayError) -> str:
    if isinstance(error, RayTaskError):
        return str(error.cause)
    return "its process or node died, or cannot be reached"
