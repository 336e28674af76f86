"""The Ray actor that runs one attempt at a time in its working folder, and delivers the files."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import ray

from mltasks.engine.policy.capacity import Assignment
from mltasks.engine.ray_private import show_nodes_gpus
from mltasks.engine.transfer import size_of
from mltasks.engine.worker.listing import walk
from mltasks.engine.worker.live_files import LiveFiles
from mltasks.engine.worker.masking import Mask
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.outputs import copy_outputs, take_outputs
from mltasks.engine.worker.runner.accounting import adopt_orphans
from mltasks.engine.worker.slot_config import SlotConfig
from mltasks.engine.worker.training import Training
from mltasks.engine.worker.workdir import Changes, Workdir
from mltasks.plan import Trial
from mltasks.record import Attempt


class SlotActor:
    """Its first trial configures it, since it may start on a node that is not yet set up."""

    def node_id(self) -> str:
        return ray.get_runtime_context().get_node_id()

    def run(
        self, assignment: Assignment, journaled: Iterable[Attempt], config: SlotConfig | None
    ) -> tuple[Attempt, float]:
        """The ended attempt, with its times on this node's clock, and that clock's reading."""
        if config:
            holds_gpus = assignment.resources.gpus > 0
            gpus = ray.get_runtime_context().get_accelerator_ids()["GPU"] if holds_gpus else []
            if not holds_gpus:
                show_nodes_gpus()  # For a trial that runs alone.
            self._slot, self._node_folder = Slot(config, gpus), config.node_folder
        for attempt in journaled:
            self._node_folder.forget(attempt)
        return self._slot.run(assignment), time.time()

    def remove_files(self, node_folder: NodeFolder) -> None:
        """At the job's end."""
        node_folder.remove()


class Slot:
    def __init__(self, config: SlotConfig, gpus: Sequence[str] = ()) -> None:
        adopt_orphans()
        self._config, self._node_folder = config, config.node_folder
        self._workdir: Workdir | None = None
        self._changes = Changes()  # Those of the last attempt, which the next one undoes.
        self._needs_reset = False  # After changes that only a new working folder undoes.
        self._training = Training(config, gpus)
        self._mask = Mask(config.variables)

    def run(self, assignment: Assignment) -> Attempt:
        try:
            attempt = self._attempt(assignment)
        except OSError as error:
            now = time.time()
            attempt = replace(
                assignment.attempt, started=now, finished=now, ending="lost", error=str(error)
            )
        if attempt.ending == "lost" or self._needs_reset:
            self._reset()
        if attempt.ending == "lost":
            try:
                self._mask_output(attempt)
            except OSError:  # The disk is full, or the attempt never began.
                self._node_folder.forget(attempt)
        self._node_folder.deliver(attempt)
        if attempt.ending == "lost":
            self._wait_for_room(seconds=min(60, 5 * 2 ** (attempt.number - 1)))
        return attempt

    def _wait_for_room(self, seconds: float) -> None:
        """Without this, a disk that is full for a moment would use up every trial's retries."""
        deadline = time.monotonic() + seconds
        while self._node_folder.is_full() and time.monotonic() < deadline:
            time.sleep(0.5)

    def _attempt(self, assignment: Assignment) -> Attempt:
        node_folder, trial = self._node_folder, assignment.trial
        node_folder.make_room_for(assignment.attempt)
        received = sum(map(node_folder.fetch_outputs, self._config.needed_by(trial)))
        if assignment.attempt.number > 1 or trial.series:
            node_folder.fetch_checkpoint(assignment.attempt)
        is_command = self._config.trainer_of(trial).kind in ("command", "script")
        live_files = LiveFiles(node_folder, assignment.attempt, self._mask, is_command=is_command)
        notices = []
        while True:
            workdir = self._prepare(assignment)
            attempt = self._training.run(assignment, workdir, live_files)
            self._changes = workdir.changes()
            if not (shared := workdir.overwritten(self._changes.files)):
                break
            self._training.end_runner()
            node_folder.make_room_for(attempt)
            notices.append(
                f"it was started again, because a trial wrote to {shared}, a shipped file that the "
                "node's trials shared. If trials do not read it, list it in .rayrigignore."
            )
        if attempt.ending != "lost":
            attempt = self._collect(attempt, trial, workdir)
        if notices:
            attempt = replace(attempt, notices=[*notices, *attempt.notices])
        if trial.step:
            attempt = replace(attempt, moved_bytes=received + size_of(node_folder.output(attempt)))
        return attempt

    def _collect(self, attempt: Attempt, trial: Trial, workdir: Workdir) -> Attempt:
        """Add what the attempt has written in the working folder to its output."""
        node_folder = self._node_folder
        self._settle_import(workdir)
        if of_import := workdir.small_files_of_import() - self._changes.files.keys():
            copy_outputs(node_folder.output(attempt), workdir.path, of_import)
        written = self._changes.written()
        if self._mask:
            notices = self._mask_output(attempt) + self._mask.files(workdir.path, written)
            attempt = replace(attempt, notices=[*attempt.notices, *notices])
        if written:
            attempt = take_outputs(
                node_folder, attempt, workdir.path, written, self._config.kept_of(trial)
            )
        if outside := workdir.outside():
            self._needs_reset = not self._config.rules.reuse_process
            notice = (
                f"it wrote {outside[0]}, which is outside its working folder and does not come "
                "back. Have it write to a path without `..`."
            )
            attempt = replace(attempt, notices=[*attempt.notices, notice])
        return attempt

    def _mask_output(self, attempt: Attempt) -> list[str]:
        output = self._node_folder.output(attempt)
        return self._mask.files(output, (name for name, _ in walk(output))) if self._mask else []

    def _prepare(self, assignment: Assignment) -> Workdir:
        """Make the working folder as it was shipped, with the outputs of the steps before."""
        if self._workdir is None:
            self._workdir = Workdir(self._node_folder.new_workdir(), self._node_folder)
        self._workdir.restore(self._changes)
        for step in self._config.needed_by(assignment.trial):
            self._workdir.add(step)
        return self._workdir

    def _settle_import(self, workdir: Workdir) -> None:
        """A trial that changes what the import wrote leaves the next one needing a new import."""
        touched = workdir.of_import(self._changes)
        if not (touched.files or touched.folders):
            return
        if not self._config.rules.reuse_process:
            self._training.end_runner()
            return
        for name in touched.files:
            del self._changes.files[name]
        for name in touched.folders:
            del self._changes.folders[name]

    def _reset(self) -> None:
        self._training.end_runner()
        if self._workdir:
            self._workdir.remove()
        self._workdir, self._changes, self._needs_reset = None, Changes(), False
