"""The Ray actor that runs one trial at a time in a warm runner."""

import contextlib
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import ray

from mltasks.engine.job import Rules
from mltasks.engine.policy.dispatcher import Assignment
from mltasks.engine.transfer import size_of
from mltasks.engine.worker.desk import clear_desk, set_desk
from mltasks.engine.worker.process import RunnerProcess, seat_variables
from mltasks.engine.worker.runner.accounting import adopt_orphans
from mltasks.engine.worker.runner.channel import Message
from mltasks.engine.worker.site import Site
from mltasks.engine.worker.watch import Watch
from mltasks.engine.worker.whole import Gauges, driver_variables
from mltasks.placeholders import fill
from mltasks.plan import Step, Trainer, Trial, Value
from mltasks.record import Attempt, Usage
from mltasks.scripts import script_command

_LEAK_BYTES = 1 << 30  # A runner that has grown by this much since its first trial is replaced.


@dataclass(frozen=True)
class Brief:
    """What all slots of a node have in common."""

    site: Site
    trainer: Trainer
    rules: Rules
    python: str | None
    slots: int
    steps: Mapping[str, Step] = field(default_factory=dict)  # A flow's, by name.

    def trainer_of(self, trial: Trial) -> Trainer:
        return self.steps[trial.step].trainer if trial.step else self.trainer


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
            step = self._brief.steps.get(assignment.trial.step or "")
            self._site.make_room_for(assignment.attempt)
            attempt = self._step(assignment, step) if step else self._attempt(assignment)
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

    def _step(self, assignment: Assignment, step: Step) -> Attempt:
        """An attempt with the outputs of the steps before it."""
        site, desk = self._site, self._site.desk(assignment.attempt)
        received = sum(map(site.fetch_outputs, step.after))
        if step.grid is None:
            set_desk(desk, site.files)
        inputs = {name: str(site.outputs_of(name)) for name in step.after}
        attempt = self._attempt(assignment, inputs, None if step.grid else desk)
        clear_desk(desk, site.files, output := site.output(attempt))
        return replace(attempt, moved_bytes=received + size_of(output))

    def _attempt(
        self, assignment: Assignment, inputs: Mapping[str, str] = {}, desk: Path | None = None
    ) -> Attempt:
        attempt, brief = assignment.attempt, self._brief
        self._checkpoint_stamp = 0
        if attempt.number > 1:
            self._site.fetch_checkpoint(attempt)
        gauges = Gauges(self._site.job) if assignment.trial.needs.alone else None
        runner = self._runner_for(assignment)
        watch = Watch(
            runner,
            timeout=brief.rules.timeout,
            memory=assignment.trial.needs.memory,
            slots=brief.slots,
            passes=lambda rung, point: ray.get(self._site.inbox.passes.remote(rung, point)),
            save_checkpoint=lambda: self._save_checkpoint(attempt),
        )
        runner.channel.send(**self._order(assignment, inputs, desk), cold=runner.trials == 0)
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
        if gauges:
            attempt = gauges.complete(attempt)
            self._retire_runner()  # Ray ends a program's tasks and actors with its driver.
        else:
            self._keep_or_retire(runner, outcome)
        return self._explain(attempt, outcome) if attempt.error else attempt

    def _order(
        self, assignment: Assignment, inputs: Mapping[str, str], desk: Path | None
    ) -> Message:
        trial, site = assignment.trial, self._site
        trainer, output = self._brief.trainer_of(trial), str(site.output(assignment.attempt))
        values = {**trial.params, **inputs, "out": output} if trial.step else trial.params
        return {
            "params": _arguments(trainer, values) or trial.params,
            "inputs": inputs,
            "cwd": str(desk or site.files),
            "seed": trial.seed,
            "gpus": trial.needs.gpus,
            "data": trial.data and str(site.files / trial.data),
            "dir": output,
            "log": str(self._log(assignment.attempt)),
            "checkpoint": str(site.checkpoint(assignment.attempt)),
            "cache": str(site.cache),
            "judged": self._brief.rules.asha,
        }

    def _log(self, attempt: Attempt) -> Path:
        return self._site.output(attempt) / "log.txt"

    def _runner_for(self, assignment: Assignment) -> RunnerProcess:
        runner, brief = self._runner, self._brief
        trainer, variables = brief.trainer_of(assignment.trial), seat_variables(assignment.seat)
        if assignment.trial.needs.alone:
            variables |= driver_variables(self._site.job)
        if runner is None or not runner.serves(trainer, variables):
            self._retire_runner()
            # In a flow, a Python that was made for the built-in trainer lacks the user's packages.
            made_for_another = brief.trainer.kind == "builtin" and trainer != brief.trainer
            python = None if made_for_another else brief.python
            runner = RunnerProcess(python, trainer, self._site.files, variables)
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


def _arguments(trainer: Trainer, values: Mapping[str, Value]) -> Message | None:
    """What a program is started with. A function takes the parameters as they are."""
    if trainer.kind == "script":
        return {"argv": script_command(trainer.target[0], values)}
    return {"argv": fill(trainer.target, values)} if trainer.kind == "command" else None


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
