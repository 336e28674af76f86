"""The Ray actor that runs one trial at a time, in a working folder and a runner of its own."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import ray

from mltasks.engine.folder import INPUTS
from mltasks.engine.job import Rules
from mltasks.engine.policy.dispatcher import Assignment
from mltasks.engine.transfer import size_of
from mltasks.engine.worker.outputs import copy_outputs, take_outputs
from mltasks.engine.worker.process import RunnerProcess, seat_variables
from mltasks.engine.worker.runner.accounting import adopt_orphans
from mltasks.engine.worker.runner.channel import Message
from mltasks.engine.worker.site import Site
from mltasks.engine.worker.watch import Watch
from mltasks.engine.worker.whole import Gauges, driver_variables, prepare_other_nodes
from mltasks.engine.worker.workdir import Changes, Workdir
from mltasks.placeholders import fill
from mltasks.plan import Step, Trainer, Trial, Value
from mltasks.record import Attempt, Usage
from mltasks.scripts import script_command

_LEAK_BYTES = 1 << 30  # A runner that has grown by this much since its first trial is replaced.
_LAST_WORDS_BYTES = 1000
_SLOW_IMPORT_SECONDS = 1


@dataclass(frozen=True)
class Brief:
    """What all slots of a node have in common."""

    site: Site
    trainer: Trainer
    rules: Rules
    python: str | None
    packages: str  # Names what is installed in that Python.
    steps: Mapping[str, Step] = field(default_factory=dict)  # A flow's, by name.

    def trainer_of(self, trial: Trial) -> Trainer:
        return self.steps[trial.step].trainer if trial.step else self.trainer

    def needed_by(self, trial: Trial) -> tuple[str, ...]:
        return self.steps[trial.step].after if trial.step else ()

    def kept_of(self, trial: Trial) -> tuple[str, ...]:
        """All that a plain step writes is its output, which later steps may need."""
        return ("*",) if trial.step and not self.steps[trial.step].grid else self.rules.keep

    def is_forked(self, trial: Trial) -> bool:
        """A command is a new process anyway, and a Ray program's runner ends with it."""
        is_function = self.trainer_of(trial).kind == "function"
        return is_function and not (self.rules.reuse_process or trial.needs.alone)


class Slot:
    def __init__(self, brief: Brief) -> None:
        adopt_orphans()
        self._brief, self._site = brief, brief.site
        self._workdir: Workdir | None = None
        self._changes = Changes()  # Those of the last attempt, which the next one undoes.
        self._is_spoilt = False  # By changes that only a new working folder undoes.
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
            now = time.time()
            attempt = replace(
                assignment.attempt, started=now, finished=now, ending="lost", error=str(error)
            )
        if attempt.ending == "lost" or self._is_spoilt:
            self._start_afresh()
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
        site, trial = self._site, assignment.trial
        site.make_room_for(assignment.attempt)
        received = sum(map(site.fetch_outputs, self._brief.needed_by(trial)))
        if assignment.attempt.number > 1:
            site.fetch_checkpoint(assignment.attempt)
        notices = []
        while True:
            workdir = self._prepare(assignment)
            attempt = self._train(assignment, workdir)
            self._changes = workdir.changes()
            if not (shared := workdir.overwritten(self._changes.files)):
                break
            self._retire_runner()
            site.make_room_for(attempt)
            notices.append(
                f"it was started again, because a trial wrote to {shared}, a shipped file that the "
                "node's trials shared. If trials do not read it, list it in .gitignore."
            )
        if attempt.ending != "lost":
            attempt = self._collect(attempt, trial, workdir)
        if notices:
            attempt = replace(attempt, notices=[*notices, *attempt.notices])
        if trial.step:
            attempt = replace(attempt, moved_bytes=received + size_of(site.output(attempt)))
        return attempt

    def _collect(self, attempt: Attempt, trial: Trial, workdir: Workdir) -> Attempt:
        """Add what the attempt has written in the working folder to its output."""
        site = self._site
        self._settle_import(workdir)
        if of_import := workdir.small_files_of_import() - self._changes.files.keys():
            copy_outputs(site.output(attempt), workdir.path, of_import)
        if written := self._changes.written():
            attempt = take_outputs(site, attempt, workdir.path, written, self._brief.kept_of(trial))
        if outside := workdir.outside():
            self._is_spoilt = not self._brief.rules.reuse_process
            notice = (
                f"it wrote {outside[0]}, which is outside its working folder and does not come "
                "back. Have it write to a path without `..`."
            )
            attempt = replace(attempt, notices=[*attempt.notices, notice])
        return attempt

    def _prepare(self, assignment: Assignment) -> Workdir:
        """Make the working folder as it was shipped, with the outputs of the steps before."""
        if self._workdir is None:
            self._workdir = Workdir(self._site.new_workdir(), self._site)
        self._workdir.restore(self._changes)
        for step in self._brief.needed_by(assignment.trial):
            self._workdir.add(step)
        return self._workdir

    def _train(self, assignment: Assignment, workdir: Workdir) -> Attempt:
        attempt, trial, brief = assignment.attempt, assignment.trial, self._brief
        self._checkpoint_stamp, began = 0, time.time()
        if trial.needs.alone:
            prepare_other_nodes(self._site)
        gauges = Gauges(self._site.job) if trial.needs.alone else None
        runner = self._runner_for(assignment, workdir)
        watch = Watch(
            runner,
            timeout=brief.rules.timeout,
            memory=trial.needs.memory,
            slots=self._site.slots,
            passes=lambda rung, point: ray.get(self._site.inbox.passes.remote(rung, point)),
            save_checkpoint=lambda: self._save_checkpoint(attempt),
            # A Ray program's runner ends with it, so what its import writes is its output.
            keep_import=(lambda: None) if gauges else workdir.keep_import,
            is_disturbed=lambda: workdir.overwritten() is not None,
        )
        # Libraries in a process that is used again may keep temporary files for later trials.
        is_own = brief.is_forked(trial) or brief.trainer_of(trial).kind in ("command", "script")
        with runner.temporary_folder() if is_own else contextlib.nullcontext() as temp:
            runner.channel.send(**self._order(assignment, workdir), temp=temp)
            outcome = watch.outcome()
            attempt = replace(
                attempt,
                started=watch.started,
                finished=watch.finished or time.time(),
                ending=outcome["ending"],
                error=outcome["error"],
                metrics=outcome.get("metrics", {}),
                usage=_usage(outcome, watch, runner),
                packages=brief.packages,
                notices=outcome.get("notices", ()),
                rungs=tuple(watch.rungs.items()),
            )
            if gauges:
                attempt = gauges.complete(attempt)
                self._retire_runner()  # Ray ends a program's tasks and actors with its driver.
            else:
                self._keep_or_retire(runner, outcome)
        if watch.obstacle and watch.started > began + _SLOW_IMPORT_SECONDS:
            notice = (
                f"{brief.trainer_of(trial).target[0]} is imported anew for each trial, because "
                f"{watch.obstacle}. Move that into the function to have it imported once."
            )
            attempt = replace(attempt, notices=[*attempt.notices, notice])
        return self._explain(attempt, outcome) if attempt.error else attempt

    def _settle_import(self, workdir: Workdir) -> None:
        """A trial that changes what the import wrote leaves the next one needing a new import."""
        touched = workdir.of_import(self._changes)
        if not (touched.files or touched.folders):
            return
        if not self._brief.rules.reuse_process:
            self._retire_runner()
            return
        for name in touched.files:
            del self._changes.files[name]
        for name in touched.folders:
            del self._changes.folders[name]

    def _order(self, assignment: Assignment, workdir: Workdir) -> Message:
        trial, site = assignment.trial, self._site
        trainer, output = self._brief.trainer_of(trial), str(site.output(assignment.attempt))
        inputs = {step: str(workdir.path / INPUTS / step) for step in self._brief.needed_by(trial)}
        values = {**trial.params, **inputs, "out": output} if trial.step else trial.params
        return {
            "params": _arguments(trainer, values) or trial.params,
            "inputs": inputs,
            "seed": trial.seed,
            "gpus": trial.needs.gpus,
            "data": trial.data and str(workdir.path / trial.data),
            "dir": output,
            "log": str(self._log(assignment.attempt)),
            "checkpoint": str(site.checkpoint(assignment.attempt)),
            "cache": str(site.cache),
            "judged": self._brief.rules.asha,
        }

    def _log(self, attempt: Attempt) -> Path:
        return self._site.output(attempt) / "log.txt"

    def _runner_for(self, assignment: Assignment, workdir: Workdir) -> RunnerProcess:
        runner, brief, trial = self._runner, self._brief, assignment.trial
        trainer, variables = brief.trainer_of(trial), seat_variables(assignment.seat)
        if trial.needs.alone:
            variables |= driver_variables(self._site.job, workdir.path)
        if runner is None or not runner.serves(trainer, variables):
            self._retire_runner()
            workdir.undo_import()
            # In a flow, a Python that was made for the built-in trainer lacks the user's packages.
            made_for_another = brief.trainer.kind == "builtin" and trainer != brief.trainer
            python = None if made_for_another else brief.python
            runner = RunnerProcess(
                python, trainer, workdir.path, variables, fresh=brief.is_forked(trial)
            )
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

    def _start_afresh(self) -> None:
        self._retire_runner()
        if self._workdir:
            self._workdir.remove()
        self._workdir, self._changes, self._is_spoilt = None, Changes(), False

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
        last_words = _last_line(self._log(attempt)) if outcome.get("quote_log") else None
        with contextlib.suppress(OSError), self._log(attempt).open("ab") as log:
            log.write(f"rayrig: {attempt.error}\n".encode())
        if last_words:
            return replace(attempt, error=f"{attempt.error}. Its last words: {last_words}")
        return attempt


def _last_line(log: Path) -> str | None:
    with contextlib.suppress(OSError), log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        return next(reversed(file.read().decode(errors="replace").strip().splitlines()), None)
    return None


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
