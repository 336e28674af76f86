"""Runs a slot's attempts in a runner, which is kept for as long as it can serve the next."""

import contextlib
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from mltasks.engine.policy.capacity import Assignment
from mltasks.engine.worker.energy import EnergyMeter
from mltasks.engine.worker.live_files import LiveFiles
from mltasks.engine.worker.masking import Mask
from mltasks.engine.worker.process import Counters, RunnerProcess, limit_variables
from mltasks.engine.worker.ray_program import driver_variables, prepare_other_nodes
from mltasks.engine.worker.ray_program_usage import WorkerUsage
from mltasks.engine.worker.runner.channel import Message
from mltasks.engine.worker.runner.output_lines import keep_drafts
from mltasks.engine.worker.slot_config import SlotConfig
from mltasks.engine.worker.watchdog import Watchdog
from mltasks.engine.worker.workdir import Workdir
from mltasks.record import Attempt, Inherited, Usage, Warmup

_LEAK_BYTES = 1 << 30  # A runner that has grown by this much since its first trial is replaced.
_LAST_LINE_BYTES = 1000
_SLOW_IMPORT_SECONDS = 1


class Training:
    def __init__(self, config: SlotConfig, gpus: Sequence[str]) -> None:
        self._gpus = gpus
        self._config, self._node_folder = config, config.node_folder
        self._mask = Mask(config.variables)
        self._runner: RunnerProcess | None = None
        self._energy = EnergyMeter(self._node_folder.root / "energy.json", gpus)
        self._first_memory = 0
        self._checkpoint_stamp = 0

    def run(self, assignment: Assignment, workdir: Workdir, live_files: LiveFiles) -> Attempt:
        attempt, trial, config = assignment.attempt, assignment.trial, self._config
        self._checkpoint_stamp, began = 0, time.time()
        if trial.needs.alone:
            prepare_other_nodes(self._node_folder)
        worker_usage = WorkerUsage(self._node_folder.job) if trial.needs.alone else None
        runner = self._runner_for(assignment, workdir)
        watchdog = Watchdog(
            runner,
            self._energy,
            timeout=config.rules.timeout,
            memory=trial.needs.memory,
            slots=self._node_folder.slots,
            holds_cores=assignment.resources.cpus > 0,
            passes=partial(self._node_folder.ask_inbox, "passes", attempt.trial),
            save_checkpoint=lambda: self._save_checkpoint(attempt),
            send_live_files=partial(live_files.send_if_due, workdir.path),
            # A Ray program's runner ends with it, so what its import writes is its output.
            keep_import=(lambda: None) if worker_usage else workdir.keep_import,
            is_disturbed=lambda: workdir.overwritten() is not None,
            is_cancelled=partial(self._node_folder.is_cancelled, attempt),
        )
        # Libraries in a process that is used again may keep temporary files for later trials.
        is_own = config.has_own_process(trial)
        with runner.temp.for_trial() if is_own else contextlib.nullcontext() as temp:
            runner.channel.send(**config.request_for(assignment, workdir.path), temp=temp)
            outcome = watchdog.outcome()
            attempt = replace(
                attempt,
                started=watchdog.started,
                finished=watchdog.finished or time.time(),
                ending=outcome["ending"],
                error=outcome["error"],
                metrics=outcome.get("metrics", {}),
                usage=_usage(outcome, watchdog, runner),
                warmup=_warmup(outcome, watchdog),
                inherited=Inherited(*outcome.get("inherited") or ()),
                energy=self._energy.readings(assignment),
                packages=config.packages,
                notices=outcome.get("notices", ()),
                rungs=tuple(watchdog.rungs.items()),
                sought=config.sought_in(trial),
            )
            if worker_usage:
                attempt = worker_usage.complete(attempt)
                self.end_runner()  # Ray ends a program's tasks and actors with its driver.
            else:
                self._keep_or_end(runner, outcome)
        if assignment.is_continued:
            self._save_checkpoint(attempt)
        live_files.wait()
        if live_files.is_command and attempt.ending != "done":
            keep_drafts(self._node_folder.log(attempt))
        if attempt.ending == "lost":
            live_files.send_the_rest(workdir.path)
        if watchdog.obstacle and watchdog.started > began + _SLOW_IMPORT_SECONDS:
            notice = (
                f"{config.trainer_of(trial).target[0]} is imported anew for each trial, because "
                f"{watchdog.obstacle}. Move that into the function to have it imported once."
            )
            attempt = replace(attempt, notices=[*attempt.notices, notice])
        attempt = self._mask.attempt(attempt)
        return self._explain(attempt, outcome) if attempt.error else attempt

    def _runner_for(self, assignment: Assignment, workdir: Workdir) -> RunnerProcess:
        runner, config, trial = self._runner, self._config, assignment.trial
        trainer, variables = (
            config.trainer_of(trial),
            {**limit_variables(assignment.allocation, self._gpus), **config.variables},
        )
        if trial.needs.alone:
            variables |= driver_variables(self._node_folder.job, workdir.path)
        if runner is None or not runner.serves(trainer, variables):
            self.end_runner()
            workdir.undo_import()
            runner = RunnerProcess(
                config.python_for(trainer),
                trainer,
                workdir.path,
                variables,
                fresh=config.is_forked(trial),
                import_paths=config.import_paths,
            )
        self._runner = runner
        return runner

    def _keep_or_end(self, runner: RunnerProcess, outcome: Message) -> None:
        peak = outcome.get("usage", {}).get("peak", 0)
        if runner.trials == 0:
            self._first_memory = peak
        runner.trials += 1
        grown = peak > self._first_memory + _LEAK_BYTES and (
            runner.measure()[0] > self._first_memory + _LEAK_BYTES
        )
        if outcome["untidy"] or grown:
            self.end_runner()

    def end_runner(self) -> None:
        if self._runner:
            self._runner.end()
        self._runner = None

    def _save_checkpoint(self, attempt: Attempt) -> None:
        with contextlib.suppress(FileNotFoundError):
            stamp = self._node_folder.checkpoint(attempt).stat().st_mtime_ns
            if stamp != self._checkpoint_stamp:
                self._node_folder.send_checkpoint(attempt)
                self._checkpoint_stamp = stamp

    def _explain(self, attempt: Attempt, outcome: Message) -> Attempt:
        """Blame a full disk where there is one, and complete the error and the log."""
        if self._node_folder.is_full():
            return replace(attempt, ending="lost", error=f"the disk is full ({attempt.error})")
        self._mask.files(self._node_folder.output(attempt), ["log.txt"])  # Before it is quoted.
        last_line = _last_line(self._node_folder.log(attempt)) if outcome.get("quote_log") else None
        with contextlib.suppress(OSError), self._node_folder.log(attempt).open("ab") as log:
            log.write(f"rayrig: {attempt.error}\n".encode())
        error = f"{attempt.error}. Its last words: {last_line}" if last_line else attempt.error
        return replace(attempt, error=self._config.with_advice(error or ""))


def _last_line(log: Path) -> str | None:
    with contextlib.suppress(OSError), log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LAST_LINE_BYTES))
        return next(reversed(file.read().decode(errors="replace").strip().splitlines()), None)
    return None


def _usage(outcome: Message, watchdog: Watchdog, runner: RunnerProcess) -> Usage | None:
    if counted := outcome.get("usage"):
        runner.reported = Counters(*counted["totals"])
        unreaped_cpu = runner.measure()[1] if outcome["untidy"] else 0
        used = Counters(counted["cpu"] + unreaped_cpu, counted["read"], counted["written"])
        peak = counted["peak"]
    elif unreported := runner.unreported():  # It is about to be killed, as at a timeout.
        used, peak = unreported, runner.measure()[0]
    else:
        return None
    return Usage(
        cpu_seconds=round(max(0, used.cpu - _warmup(outcome, watchdog).cpu_seconds), 4),
        peak_memory_mb=round(max(peak, watchdog.peak_memory) / 2**20, 1),
        read_bytes=used.read,
        written_bytes=used.written,
    )


def _warmup(outcome: Message, watchdog: Watchdog) -> Warmup:
    figures = (watchdog.import_cpu_seconds, *outcome.get("warmup", ()))
    return Warmup(*(round(seconds, 4) for seconds in figures))
