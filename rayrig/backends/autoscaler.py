"""Fitting a cloud cluster to its sweep. It runs here, so that no credential leaves this machine."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from filelock import Timeout

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.policy.autoscaling import (
    AutoscalingPolicy,
    Decision,
    Demand,
    demand_of,
    is_timed,
)
from mltasks.record import Launch
from provision.cloud.fleet import Fleet
from provision.cloud.resizing import resize
from provision.cloud.spec import HEAD
from provision.converge.health import RunningSweep
from provision.converge.outcome import silent
from provision.converge.up import bring_up
from provision.errors import NodeError
from rayrig.backends.warnings import Warnings
from rayrig_common.errors import InputError
from rayrig_common.scratch import scratch_folder

_log = logging.getLogger(__name__)

_LOOK_SECONDS = 5
_RETRY_SECONDS = 60  # After a refusal, doubled each time up to the next figure.
_LONGEST_RETRY_SECONDS = 900


class Autoscaler:
    def __init__(
        self,
        fleet: Fleet,
        folder: SweepFolder,
        save_traces: Callable[[], None],
        other_sweeps: Callable[[], list[RunningSweep]],
    ) -> None:
        self._other_sweeps = other_sweeps
        self._fleet, self._folder, self._save_traces = fleet, folder, save_traces
        self._policy = AutoscalingPolicy(fleet.spec.least, fleet.spec.most, fleet.spec.idle_seconds)
        self._retry_at, self._retry_seconds = 0.0, _RETRY_SECONDS
        self._warnings = Warnings()

    @contextmanager
    def running(self) -> Iterator[None]:
        """In the background. At the end, a playbook that has begun is left to finish."""
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._fleet.interrupted.set()
            thread.join(_LOOK_SECONDS)
            if thread.is_alive():
                _log.info("Waiting for a change of the cluster to end.")
                thread.join()
            self._fleet.interrupted.clear()

    def _run(self) -> None:
        turn = self._fleet.identity.lock("scaling")  # Two sweeps would undo each other's changes.
        try:
            while not self._fleet.interrupted.wait(_LOOK_SECONDS):
                with suppress(Timeout):
                    turn.acquire(blocking=False)
                try:
                    self._step(may_scale=turn.is_locked and time.monotonic() > self._retry_at)
                except (InputError, NodeError, OSError) as error:
                    self._back_off(str(error))
        finally:
            turn.release(force=True)

    def _step(self, *, may_scale: bool) -> None:
        machines = self._fleet.by_node()[0]
        workers = [name for name in machines if name != HEAD]
        if may_scale and HEAD in machines and (demand := self._demand()):
            decision = self._policy.decide(demand, workers, time.monotonic())
            if decision.drain:  # Only then, since the head has to be asked.
                busy = demand.busy.union(*(_needed_by(s, workers) for s in self._other_sweeps()))
                decision = self._policy.decide(
                    replace(demand, busy=busy), workers, time.monotonic()
                )
            if decision != Decision():
                self._carry_out(decision, workers)

    def _demand(self) -> Demand | None:
        """None until the scheduler has seen a node, and for a job that is timed."""
        with Journal(self._folder) as journal:
            job, job_state = journal.job(), journal.job_state()
            launches = (each for each in journal.all(Launch) if each.requested == job.requested)
            machine = next((machine for each in launches for machine in each.machines), None)
            if machine is None or job_state.ending or is_timed(job):
                return None
            return demand_of(job, journal.latest(), machine, job_state.seconds_left)

    def _carry_out(self, decision: Decision, workers: list[str]) -> None:
        fleet, start = self._fleet, time.monotonic()
        count = len(workers) + decision.add - len(decision.drain)
        new = fleet.free_names([HEAD, *workers], count)
        if new:
            _log.info("Adding %s.", ", ".join(new))
        else:
            _log.info("Releasing %s, which had nothing to do.", ", ".join(decision.drain))
        with scratch_folder() as scratch:
            outcome = resize(
                fleet,
                partial(
                    bring_up, progress=silent, thorough=False, libraries=False, scratch=scratch
                ),
                silent,
                workers=count,
                without=decision.drain,
                from_nothing=False,
                on_drained=self._save_traces,
            )
        if fleet.interrupted.is_set():
            return
        failed = (machine for machine in fleet.by_node()[0].values() if machine.name in new)
        fleet.delete([machine for machine in failed if machine.name in outcome.failures])
        if problems := [
            outcome.failures[name] for name in (HEAD, *new) if name in outcome.failures
        ]:
            self._back_off(problems[0])
        elif new:
            self._policy.join_seconds = time.monotonic() - start
            self._retry_seconds = _RETRY_SECONDS

    def _back_off(self, problem: str) -> None:
        self._warnings.give([f"{problem}\nThe sweep goes on with the nodes that it has."])
        if time.monotonic() > self._retry_at:
            self._retry_at = time.monotonic() + self._retry_seconds
            self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)


def _needed_by(sweep: RunningSweep, workers: list[str]) -> list[str]:
    """All of them, while it has trials that wait."""
    has_waiting = sweep.total > sweep.done + len(sweep.running)
    return workers if has_waiting else [trial.node for trial in sweep.running]
