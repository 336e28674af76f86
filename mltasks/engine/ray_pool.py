"""The pool on a real Ray: finds the nodes, sets each up for the job, and calls `ray.wait`."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent import futures
from dataclasses import replace
from functools import partial
from typing import Any

import ray
from ray.exceptions import RayError

from mltasks.engine.folder import SweepFolder
from mltasks.engine.inbox import Inbox
from mltasks.engine.job import Job
from mltasks.engine.links import read_links, variables_in
from mltasks.engine.policy.capacity import Assignment, Resources
from mltasks.engine.pool import Event, Joined, Left, Remaining
from mltasks.engine.ray_inbox import RayInbox
from mltasks.engine.ray_node import BESIDE_TRIALS, RayNode, machine_of
from mltasks.engine.ray_private import draining_nodes, free_resources, was_drained
from mltasks.engine.ray_recovery import Recovery
from mltasks.engine.ray_slots import Calls, RaySlots, cause_of
from mltasks.engine.remote import remote_task
from mltasks.engine.shipment import shipment_in
from mltasks.engine.worker.downloads import downloads_of
from mltasks.engine.worker.environment import Build
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.node_setup import NodeInfo, set_up_node
from mltasks.engine.worker.slot_config import SlotConfig
from mltasks.ids import content_id
from mltasks.plan import Needs
from mltasks.record import Attempt, Machine

_RETRY_SECONDS = 10
_REMOVAL_SECONDS = 30  # A busy node takes several to start a worker for it.
_GRACE_SECONDS = 2  # For a node that is still being set up when the job ends.
_HEAD_POLL_SECONDS = 0.02

_set_up_node = remote_task(set_up_node, **BESIDE_TRIALS, max_retries=0)
_cancel = remote_task(NodeFolder.cancel, **BESIDE_TRIALS)
_drop_revisions = remote_task(NodeFolder.drop_revisions, **BESIDE_TRIALS, max_retries=0)
_remove = remote_task(NodeFolder.remove, **BESIDE_TRIALS, max_retries=0)


class RayPool:
    """Implements `pool.Pool` on the Ray that this process is connected to."""

    def __init__(self, folder: SweepFolder, *, is_embedded: bool = False) -> None:
        self._folder, self.is_embedded = folder, is_embedded
        self._head = ray.get_runtime_context().get_node_id()
        self._nodes: dict[str, RayNode] = {}
        self._calls: Calls = {}
        self._head_set_up: tuple[RayNode, futures.Future[NodeInfo]] | None = None

    def open(self, job: Job, latest: Mapping[str, Attempt], remaining: Remaining) -> None:
        self._take_up(job)
        self._build = Build.on_this_head(job.environment) if job.environment else None
        self._inbox = RayInbox(self._folder, job, latest, self._head, is_embedded=self.is_embedded)
        self._recovery = Recovery(job, latest, self._calls, remaining, self._join_if_ready)
        self._slots = RaySlots(job.rules, self._calls, remaining)

    @property
    def machines(self) -> list[Machine]:
        return [node.machine for node in self._nodes.values()]

    @property
    def is_setting_up_nodes(self) -> bool:
        return any(n.recovering or not (n.config or n.retry_at) for n in self._nodes.values())

    @property
    def is_waiting_for_resources(self) -> bool:
        return self._slots.is_waiting_for_resources

    def start(self, assignment: Assignment) -> bool:
        return self._slots.start(self._nodes[assignment.attempt.node], assignment)

    def cancel(self, trial: str, reason: str) -> Attempt:
        return self._slots.cancel(trial, reason)

    def interrupt(self, trial: str) -> bool:
        if where := self._slots.where(trial):
            node, attempt = where
            node.call(_cancel, self._folder_of(node), attempt)
        return where is not None

    def replan(self, job: Job, latest: Mapping[str, Attempt]) -> None:
        self._inbox.replan(job, latest)

    def send_files(self, job: Job) -> Iterator[Event]:
        self._take_up(job)
        for node in self._nodes.values():
            yield from self._slots.leave(node, None)
            node.config = None
            node.call(_drop_revisions, self._folder_of(node), self._slots.revisions_on(node))
            self._set_up(node)

    def wait(self, timeout: float) -> Iterator[Event]:
        yield from self._slots.tidy()
        if self._head_set_up:  # It is no call of Ray's, so the two waits take turns.
            node, set_up = self._head_set_up
            if futures.wait([set_up], min(timeout, _HEAD_POLL_SECONDS)).done:
                self._head_set_up = None
                yield from self._was_set_up(node, set_up.result)
            timeout = 0
        if not self._calls:
            time.sleep(timeout)
            return
        ready, others = ray.wait(list(self._calls), timeout=timeout)
        if ready and others:
            ready += ray.wait(others, num_returns=len(others), timeout=0)[0]
        for call in ready:
            if handle := self._calls.pop(call, None):
                yield from handle(call)

    def poll_nodes(self) -> Iterator[Event]:
        self._inbox.check()
        draining = draining_nodes()
        listed = ray.nodes()  # type: ignore[no-untyped-call]
        # A node without CPUs, as a head on Kubernetes, is meant to run no work.
        usable = (found for found in listed if found["Alive"] and found["Resources"].get("CPU"))
        alive = {found["NodeID"]: found for found in usable}
        for name, node in list(self._nodes.items()):
            if node.id not in alive:
                del self._nodes[name]
                message = f"{name} has left the cluster; its trials go to other nodes."
                yield Left(name, message, not (node.is_draining or was_drained(node.id, listed)))
                yield from self._slots.leave(node, f"lost its node, {name}")
            elif node.id in draining:
                if not node.is_draining:
                    node.is_draining = True
                    yield Left(name, f"{name} is being drained.")
                yield from self._slots.leave(node, None)
            elif node.retry_at and time.time() > node.retry_at:
                self._set_up(node)
        new = alive.keys() - {node.id for node in self._nodes.values()}
        # Where only some nodes are wanted, they are the same each time, and the head is the last.
        for node_id in sorted(new, key=lambda each: (each == self._head, alive[each]["NodeName"])):
            if len(self._nodes) == self._job.rules.nodes:
                break
            machine = machine_of(alive[node_id], self._job.rules.slots)
            # A rebooted node is listed twice until its former self is found dead.
            if machine.name not in self._nodes:
                self._nodes[machine.name] = RayNode(node_id, machine)
                self._set_up(self._nodes[machine.name])

    def reserved(self) -> dict[str, Resources]:
        free = free_resources()
        return {name: node.used(free.get(node.id, {})) for name, node in self._nodes.items()}

    def close_idle_slots(self) -> None:
        self._slots.close_idle()

    def ask_for_nodes(self, waiting: Iterable[Needs]) -> None:
        known = {self._head, *(node.id for node in self._nodes.values())}
        self._slots.ask_for_nodes(waiting, known)

    def close(self) -> None:
        """End the slots, and delete the job's files from the nodes that answer."""
        others = [node for node in self._nodes.values() if node.id != self._head]
        # A slot that is still there saves the start of a worker.
        actors = {node.id: self._slots.take_idle(node) for node in others}
        self._slots.close()
        self._end_set_ups()
        removals = {
            node.id: actor.remove_files.remote(self._folder_of(node))
            if (actor := actors[node.id])
            else node.call(_remove, self._folder_of(node))
            for node in others
        }
        for head in (node for node in self._nodes.values() if node.id == self._head):
            self._folder_of(head).remove()
        _unfinished([removals[node.id] for node in others if node.config], _REMOVAL_SECONDS)
        _unfinished([removals[node.id] for node in others if not node.config], _GRACE_SECONDS)
        for actor in filter(None, actors.values()):
            ray.kill(actor)

    def _take_up(self, job: Job) -> None:
        self._job, self._shipment = job, shipment_in(self._folder, job.bundle)
        links = read_links(job, self._folder)
        self._downloads, self._variables = downloads_of(job.plan, links), variables_in(links)

    def _end_set_ups(self) -> None:
        """They get a moment to finish, since what a node has by then serves the next sweep."""
        if self._head_set_up:
            futures.wait([self._head_set_up[1]], _GRACE_SECONDS)
        calls = [node.set_up for node in self._nodes.values() if node.set_up in self._calls]
        for call in _unfinished(calls, _GRACE_SECONDS):
            ray.cancel(call)
        _unfinished(calls, _GRACE_SECONDS)

    def _folder_of(self, node: RayNode) -> NodeFolder:
        return NodeFolder(
            self._job.id,
            node.machine.name,
            self._inbox.handle,
            self._downloads,
            node.machine.slots,
            cache_folder=self._job.cache,
            cache_megabytes=self._job.cache_megabytes,
            revision=self._job.revision,
        )

    def _set_up(self, node: RayNode) -> None:
        """This process does it for the head, whose trials then wait for no worker but their own."""
        node.retry_at = None
        folder, arguments = self._folder_of(node), (self._shipment, self._job.python, self._build)
        if node.id == self._head:
            folder = replace(folder, inbox=Inbox(self._folder.root, None))
            self._head_set_up = node, _in_thread(partial(set_up_node, folder, *arguments))
        else:
            self._calls.pop(node.set_up, None)  # It would bring the files from before an edit.
            call = node.set_up = node.call(_set_up_node, folder, *arguments)
            self._calls[call] = lambda _: self._was_set_up(node, lambda: ray.get(call))

    def _was_set_up(self, node: RayNode, result: Callable[[], NodeInfo]) -> Iterator[Event]:
        name, job, folder = node.machine.name, self._job, self._folder_of(node)
        try:
            info = result()
        except Exception as error:
            node.retry_at = time.time() + _RETRY_SECONDS
            cause = cause_of(error) if isinstance(error, RayError) else error
            yield Left(name, f"{name} cannot take trials: {cause}")
            return
        is_first = node.machine.transfer is None
        node.lag = time.time() - info.clock
        began, ended = info.transfer
        node.machine = replace(
            node.machine,
            software=info.software,
            packages=info.packages,
            transfer=(began + node.lag, ended + node.lag),
            booted=info.booted,
            locked_counters=info.locked_counters,
        )
        steps = {step.name: step for step in job.plan.steps}
        packages = content_id(info.packages)
        node.config = SlotConfig(
            folder,
            job.plan.trainer,
            job.rules,
            job.python,
            packages,
            steps,
            info.own_python,
            job.import_paths,
            variables=self._variables,
        )
        if is_first:
            self._recovery.start(job, node, folder, info.receipts)
        yield from self._join_if_ready(node)

    def _join_if_ready(self, node: RayNode) -> Iterator[Event]:
        is_ready = node.config and not (node.recovering or node.is_draining)
        if is_ready and self._nodes.get(node.machine.name) is node:
            yield Joined(node.machine)


def _unfinished(calls: list[Any], seconds: float) -> list[Any]:
    """Those that have not returned after so long."""
    return ray.wait(calls, num_returns=len(calls), timeout=seconds)[1] if calls else []


def _in_thread(work: Callable[[], NodeInfo]) -> futures.Future[NodeInfo]:
    """An executor's thread would keep a stopped sweep's process alive until all is copied."""
    future: futures.Future[NodeInfo] = futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
