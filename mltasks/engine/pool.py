"""The cluster as the scheduler sees it: nodes come and go, and attempts end. Ray stays in here."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import ray
from ray._private.state import state as ray_state
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mltasks.engine.demand import Demand
from mltasks.engine.folder import SweepFolder
from mltasks.engine.inbox import Inbox
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.policy.dispatcher import Assignment
from mltasks.engine.worker.downloads import downloads_of
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.node_setup import NodeInfo, set_up_node
from mltasks.engine.worker.outputs import fetch_left
from mltasks.engine.worker.slot import Slot
from mltasks.engine.worker.slot_config import SlotConfig
from mltasks.ids import content_id
from mltasks.plan import Needs
from mltasks.record import Attempt, Machine

_RETRY_SECONDS = 10
_TIDY_SECONDS = 3

# The policy does the reserving. Taking none of Ray's CPUs leaves them to the trainers' own tasks.
_OPTIONS: dict[str, Any] = {"num_cpus": 0, "enable_task_events": False}
_Inbox: Any = ray.remote(**_OPTIONS)(Inbox)
_Slot: Any = ray.remote(**_OPTIONS)(Slot)
_greet: Any = ray.remote(**_OPTIONS, max_retries=0)(set_up_node)
_deliver: Any = ray.remote(**_OPTIONS, max_retries=0)(NodeFolder.deliver)
_fetch_left: Any = ray.remote(**_OPTIONS, max_retries=0)(fetch_left)
_remove: Any = ray.remote(**_OPTIONS, max_retries=0)(NodeFolder.remove)


@dataclass(frozen=True)
class Joined:
    machine: Machine


@dataclass(frozen=True)
class Left:
    node: str
    message: str


@dataclass(frozen=True)
class Recovered:
    """A result that a node kept: while the head was out of reach, or for the files it left."""

    attempt: Attempt


Event = Joined | Left | Attempt | Recovered


@dataclass
class _Node:
    id: str
    machine: Machine
    config: SlotConfig | None = None  # Set once the node is ready for trials.
    draining: bool = False
    retry_at: float | None = None
    lag: float = float("inf")  # The head's clock minus the node's, at most.
    slots: dict[int, Any] = field(default_factory=dict)
    receipts: int = 0  # Still on their way.

    def pin(self, remote: Any) -> Any:
        return _pin(remote, self.id)


class Pool:
    def __init__(self, job: Job, folder: SweepFolder, wanted: Callable[[str], bool]) -> None:
        """`wanted` tells whether a trial still lacks its result."""
        self._job, self._wanted = job, wanted
        self._downloads = downloads_of(job.plan, folder)
        self._head = ray.get_runtime_context().get_node_id()
        earlier = _earlier_attempts(job, folder) if job.rules.asha or job.rules.keep else []
        self._lacking_files = [
            each for each in earlier if job.lacks_files(each) and each.trial not in job.again
        ]
        judged = [each for each in earlier if each.rungs and job.is_result(each)]
        self._inbox = _pin(_Inbox, self._head).remote(folder.root, job.rules.goal, judged)
        self._inbox_watch = self._inbox.__ray_ready__.remote()
        self._demand = Demand()
        self._nodes: dict[str, _Node] = {}
        self._calls: dict[Any, Callable[[Any], Iterator[Event]]] = {}
        self._running: dict[str, tuple[Any, _Node, Attempt]] = {}

    @property
    def machines(self) -> list[Machine]:
        """Those that are alive, ready for trials or not."""
        return [node.machine for node in self._nodes.values()]

    @property
    def is_readying_nodes(self) -> bool:
        return any(n.receipts or not (n.config or n.retry_at) for n in self._nodes.values())

    def start(self, assignment: Assignment) -> None:
        attempt = assignment.attempt
        node = self._nodes[attempt.node]
        if attempt.slot not in node.slots:
            node.slots[attempt.slot] = node.pin(_Slot).remote(node.config)
        call = node.slots[attempt.slot].run.remote(assignment)
        self._calls[call] = partial(self._ended, node, attempt)
        self._running[attempt.trial] = (call, node, attempt)

    def cancel(self, trial: str, reason: str) -> Attempt:
        call, node, attempt = self._running.pop(trial)
        self._calls.pop(call, None)
        self._close_slot(node, attempt.slot)
        return replace(attempt, finished=time.time(), ending="lost", error=reason)

    def wait(self, timeout: float) -> Iterator[Event]:
        """Wait for one call to return, and yield what follows from all that have."""
        if not self._calls:
            time.sleep(timeout)
            return
        ready, others = ray.wait(list(self._calls), timeout=timeout)
        if ready and others:
            ready += ray.wait(others, num_returns=len(others), timeout=0)[0]
        for call in ready:
            if handle := self._calls.pop(call, None):
                yield from handle(call)

    def survey(self) -> Iterator[Event]:
        """Ask the head which nodes are alive, and act on what has changed."""
        self._check_inbox()
        draining = ray_state.get_draining_nodes()
        listed = ray.nodes()  # type: ignore[no-untyped-call]
        # A node without CPUs, as a head on Kubernetes, is meant to run no work.
        usable = (found for found in listed if found["Alive"] and found["Resources"].get("CPU"))
        alive = {found["NodeID"]: found for found in usable}
        for node in list(self._nodes.values()):
            if node.id not in alive:
                yield from self._drop(node)
            elif node.id in draining:
                yield from self._drain(node)
            elif node.retry_at and time.time() > node.retry_at:
                self._greet(node)
        new = alive.keys() - {node.id for node in self._nodes.values()}
        # Where only some nodes are wanted, they are the same each time, and the head is the last.
        for node_id in sorted(new, key=lambda each: (each == self._head, alive[each]["NodeName"])):
            if len(self._nodes) == self._job.rules.nodes:
                break
            machine = _machine(alive[node_id], self._job.rules.slots)
            # A rebooted node is listed twice until its former self is found dead.
            if machine.name not in self._nodes:
                self._nodes[machine.name] = _Node(node_id, machine)
                self._greet(self._nodes[machine.name])

    def ask_for(self, waiting: Iterable[Needs]) -> None:
        """Have Ray's own autoscaler add nodes for these."""
        self._demand.update(waiting, {self._head, *(node.id for node in self._nodes.values())})

    def close(self) -> None:
        """End the slots, and delete the job's files from the nodes that answer."""
        removals = []
        for node in self._nodes.values():
            for slot in list(node.slots):
                self._close_slot(node, slot)
            if node.config:
                removals.append(node.pin(_remove).remote(node.config.node_folder))
        if removals:
            ray.wait(removals, num_returns=len(removals), timeout=_TIDY_SECONDS)

    def _check_inbox(self) -> None:
        """No result can come home without it, so its death must restart the scheduler."""
        if ray.wait([self._inbox_watch], timeout=0)[0]:
            ray.get(self._inbox_watch)
            self._inbox_watch = self._inbox.__ray_ready__.remote()

    def _greet(self, node: _Node) -> None:
        node.retry_at = None
        job, machine = self._job, node.machine
        node_folder = NodeFolder(
            job.id, machine.name, self._inbox, job.bundle, self._downloads, machine.slots
        )
        self._calls[node.pin(_greet).remote(node_folder, job.python)] = partial(
            self._greeted, node, node_folder
        )

    def _greeted(self, node: _Node, node_folder: NodeFolder, call: Any) -> Iterator[Event]:
        name, job = node.machine.name, self._job
        try:
            info: NodeInfo = ray.get(call)
        except RayError as error:
            node.retry_at = time.time() + _RETRY_SECONDS
            yield Left(name, f"{name} cannot take trials: {_cause(error)}")
            return
        node.lag = time.time() - info.clock
        began, ended = info.transfer
        node.machine = replace(
            node.machine,
            software=info.software,
            packages=info.packages,
            transfer=(began + node.lag, ended + node.lag),
            booted=info.booted,
        )
        steps = {step.name: step for step in job.plan.steps}
        packages = content_id(info.packages)
        node.config = SlotConfig(
            node_folder, job.plan.trainer, job.rules, job.python, packages, steps
        )
        for attempt in info.receipts:
            if attempt.ending != "failed" and self._wanted(attempt.trial):
                node.receipts += 1
                call = node.pin(_deliver).remote(node_folder, attempt)
                on_time = _on_head_clock(attempt, node.lag, earliest=0)
                self._calls[call] = partial(self._salvaged, node, on_time)
        for attempt in self._lacking_files:
            if attempt.node == name and self._wanted(attempt.trial):
                node.receipts += 1
                call = node.pin(_fetch_left).remote(node_folder, attempt, job.rules.keep)
                self._calls[call] = partial(self._salvaged, node, attempt)
        yield from self._join_if_ready(node)

    def _salvaged(self, node: _Node, attempt: Attempt, call: Any) -> Iterator[Event]:
        node.receipts -= 1
        try:
            attempt = ray.get(call) or attempt  # With more files, it has fewer left.
        except RayError:
            pass  # Then the trial runs again, like any that was lost.
        else:
            if self._wanted(attempt.trial):
                yield Recovered(attempt)
        yield from self._join_if_ready(node)

    def _join_if_ready(self, node: _Node) -> Iterator[Event]:
        if not (node.receipts or node.draining) and self._nodes.get(node.machine.name) is node:
            yield Joined(node.machine)

    def _ended(self, node: _Node, sent: Attempt, call: Any) -> Iterator[Event]:
        try:
            attempt, clock = ray.get(call)
        except RayError as error:
            yield self.cancel(sent.trial, f"lost its worker on {sent.node}: {_cause(error)}")
            return
        del self._running[sent.trial]
        node.lag = min(node.lag, time.time() - clock)
        sending = round(clock - attempt.finished, 4)
        attempt = _on_head_clock(attempt, node.lag, earliest=sent.started)
        waiting = round(attempt.started - sent.started, 4)
        yield replace(attempt, startup_seconds=waiting, transfer_seconds=sending)

    def _drop(self, node: _Node) -> Iterator[Event]:
        name = node.machine.name
        del self._nodes[name]
        yield Left(name, f"{name} has left the cluster; its trials go to other nodes.")
        for trial, (_, host, _) in list(self._running.items()):
            if host is node:
                yield self.cancel(trial, f"lost its node, {name}")

    def _drain(self, node: _Node) -> Iterator[Event]:
        if not node.draining:
            node.draining = True
            yield Left(node.machine.name, f"{node.machine.name} is being drained.")
        busy = {attempt.slot for _, host, attempt in self._running.values() if host is node}
        for slot in node.slots.keys() - busy:
            self._close_slot(node, slot)

    @staticmethod
    def _close_slot(node: _Node, slot: int) -> None:
        if actor := node.slots.pop(slot, None):
            ray.kill(actor)


def _earlier_attempts(job: Job, folder: SweepFolder) -> list[Attempt]:
    planned = {trial.id for trial in job.plan.trials}
    with Journal(folder) as journal:
        return [attempt for trial, attempt in journal.latest().items() if trial in planned]


def _pin(remote: Any, node_id: str) -> Any:
    return remote.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node_id, soft=False))


def _machine(found: dict[str, Any], slots: int | None) -> Machine:
    resources = found["Resources"]
    cpus = resources.get("CPU", 0)
    return Machine(
        name=found["NodeName"],
        cpus=cpus,
        gpus=resources.get("GPU", 0),
        memory=int(resources.get("memory", 0)),
        slots=slots or max(1, int(cpus)),
    )


def _on_head_clock(attempt: Attempt, lag: float, earliest: float) -> Attempt:
    assert attempt.finished is not None
    started = max(earliest, attempt.started + lag)
    return replace(attempt, started=started, finished=max(started, attempt.finished + lag))


def _cause(error: RayError) -> str:
    if isinstance(error, RayTaskError):
        return str(error.cause)
    return "its process or node died, or cannot be reached"
