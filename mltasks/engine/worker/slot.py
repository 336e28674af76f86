"""The Ray actor that runs one trial at a time in a warm runner."""

import contextlib
import time
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

import ray

from mltasks.engine.job import Rules
from mltasks.engine.policy.dispatcher import Assignment
from mltasks.engine.worker.process import RunnerProcess, seat_variables
from mltasks.engine.worker.runner.accounting import adopt_orphans
from mltasks.engine.worker.runner.channel import Message
from mltasks.engine.worker.site import Site
from mltasks.engine.worker.watch import Watch
from mltasks.placeholders import fill
from mltasks.plan import Trainer
from mltasks.record import Attempt, Usage

_LEAK_BYTES = 1 << 30  # A runner that has grown by this much since its first trial is replaced.


@dataclass(frozen=True)
class Brief:
    """What all slots of a node have in common."""

    site: Site
    trainer: Trainer
    rules: Rules
    python: str | None
    slots: int


class Slot:
    def __init__(self, brief: Brief) -> None:
        adopt_orphans()
        self._brief, self._site = brief, brief.site
        self._runner: RunnerProcess | None = None
        self._first_memory = 0
        self._checkpoint_stamp = 0
        self._recent: deque[Attempt] = deque()

    def run(self, assignment: Assignment) -> tuple[Attempt, float]:
        """The ended attempt, with its times on this node's clock, and that clock's reading."""
        # By the time that a second trial is sent, the result before the last is in the journal.
        if len(self._recent) > 1:
            self._site.forget(self._recent.popleft())
        self._recent.append(assignment.attempt)
        try:
            attempt = self._attempt(assignment)
        except OSError as error:
            self._retire_runner()
            now = time.time()
            attempt = replace(
                assignment.attempt, started=now, finished=now, ending="lost", error=str(error)
            )
        self._site.deliver(attempt)
        if attempt.ending == "lost":
            self._wait_for_room(seconds=min(60, 5 * 2 ** (attempt.number - 1)))
        return attempt, time.time()

    def _wait_for_room(self, seconds: float) -> None:
        """Without this, a disk that is full for a moment would use up every trial's retries."""
        deadline = time.monotonic() + seconds
        while self._site.is_full() and time.monotonic() < deadline:
            time.sleep(0.5)

    def _attempt(self, assignment: Assignment) -> Attempt:
        attempt, brief = assignment.attempt, self._brief
        self._site.make_room_for(attempt)
        self._checkpoint_stamp = 0
        if attempt.number > 1:
            self._site.fetch_checkpoint(attempt)
        runner = self._runner_for(assignment)
        watch = Watch(
            runner,
            timeout=brief.rules.timeout,
            memory=assignment.trial.needs.memory,
            slots=brief.slots,
            passes=lambda rung, point: ray.get(self._site.inbox.passes.remote(rung, point)),
            save_checkpoint=lambda: self._save_checkpoint(attempt),
        )
        runner.channel.send(**self._order(assignment), cold=runner.trials == 0)
        outcome = watch.outcome()
        attempt = replace(
            attempt,
            started=watch.started,
            finished=time.time(),
            ending=outcome["ending"],
            error=outcome["error"],
            metrics=outcome.get("metrics", {}),
            usage=_usage(outcome, watch, runner),
        )
        self._keep_or_retire(runner, outcome)
        return self._explain(attempt, outcome) if attempt.error else attempt

    def _order(self, assignment: Assignment) -> Message:
        trial, site, trainer = assignment.trial, self._site, self._brief.trainer
        command = trainer.kind == "command"
        return {
            "params": {"argv": fill(trainer.target, trial.params)} if command else trial.params,
            "seed": trial.seed,
            "gpus": trial.needs.gpus,
            "data": trial.data and str(site.files / trial.data),
            "dir": str(site.output(assignment.attempt)),
            "log": str(self._log(assignment.attempt)),
            "checkpoint": str(site.checkpoint(assignment.attempt)),
            "cache": str(site.cache),
            "judged": self._brief.rules.asha,
        }

    def _log(self, attempt: Attempt) -> Path:
        return self._site.output(attempt) / "log.txt"

    def _runner_for(self, assignment: Assignment) -> RunnerProcess:
        variables = seat_variables(assignment.seat)
        runner, brief = self._runner, self._brief
        if runner is None or runner.variables != variables or runner.exit_status() is not None:
            self._retire_runner()
            runner = RunnerProcess(brief.python, brief.trainer, self._site.files, variables)
        self._runner = runner
        return runner

    def _keep_or_retire(self, runner: RunnerProcess, outcome: Message) -> None:
        peak = outcome.get("usage", {}).get("peak", 0)
        if runner.trials == 0:
            self._first_memory = peak
        runner.trials += 1
        grown = peak > self._first_memory + _LEAK_BYTES and (
            runner.measure()[0] > self._first_memory + _LEAK_BYTES
        )
        if outcome["untidy"] or grown:
            self._retire_runner()

    def _retire_runner(self) -> None:
        if self._runner:
            self._runner.end()
        self._runner = None

    def _save_checkpoint(self, attempt: Attempt) -> None:
        with contextlib.suppress(FileNotFoundError):
            stamp = self._site.checkpoint(attempt).stat().st_mtime_ns
            if stamp != self._checkpoint_stamp:
                self._site.send_checkpoint(attempt)
                self._checkpoint_stamp = stamp

    def _explain(self, attempt: Attempt, outcome: Message) -> Attempt:
        """Blame a full disk where there is one, and complete the error and the log."""
        if self._site.is_full():
            return replace(attempt, ending="lost", error=f"the disk is full ({attempt.error})")
        with contextlib.suppress(OSError), self._log(attempt).open("a+b") as log:
            log.seek(max(0, log.tell() - 300))
            last_lines = log.read().decode(errors="replace").strip().splitlines()[-1:]
            log.write(f"rayrig: {attempt.error}\n".encode())
            if outcome.get("quote_log") and last_lines:
                return replace(attempt, error=f"{attempt.error}. Its last words: {last_lines[0]}")
        return attempt


def _usage(outcome: Message, watch: Watch, runner: RunnerProcess) -> Usage | None:
    if (counted := outcome.get("usage")) is None:
        return None
    unreaped_cpu = runner.measure()[1] if outcome["untidy"] else 0
    return Usage(
        cpu_seconds=round(counted["cpu"] + unreaped_cpu, 4),
        peak_memory_mb=round(max(counted["peak"], watch.peak_memory) / 2**20, 1),
        read_bytes=counted["read"],
        written_bytes=counted["written"],
    )
