"""What the slots of a node are told about a job, and what follows from it for a trial."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mltasks.engine.folder import INPUTS
from mltasks.engine.job import Rules
from mltasks.engine.policy.capacity import Assignment
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.runner.channel import Message
from mltasks.placeholders import command_line, script_command
from mltasks.plan import Step, Trainer, Trial, Value


@dataclass(frozen=True)
class SlotConfig:
    """What all slots of a node have in common."""

    node_folder: NodeFolder
    trainer: Trainer
    rules: Rules
    python: str | None
    packages: str  # Names what is installed in that Python.
    steps: Mapping[str, Step] = field(default_factory=dict)  # A flow's, by name.
    own_python: str | None = None  # That of the trials' own environment, for the user's code.
    import_paths: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)  # Of `--env`.

    def python_for(self, trainer: Trainer) -> str | None:
        """None is the slot's own."""
        if trainer.kind == "builtin":
            return self.python
        # In a flow, a Python that was made for the built-in trainer lacks the user's packages.
        return self.own_python or (None if self.trainer.kind == "builtin" else self.python)

    def trainer_of(self, trial: Trial) -> Trainer:
        return self.steps[trial.step].trainer if trial.step else self.trainer

    def sought_in(self, trial: Trial) -> dict[str, str]:
        return self.rules.sought(self.trainer_of(trial), self.steps.get(trial.step or ""))

    def needed_by(self, trial: Trial) -> tuple[str, ...]:
        return self.steps[trial.step].after if trial.step else ()

    def kept_of(self, trial: Trial) -> tuple[str, ...]:
        """All that a plain step writes is its output, which later steps may need."""
        return ("*",) if trial.step and not self.steps[trial.step].grid else self.rules.keep

    def is_forked(self, trial: Trial) -> bool:
        """A command is a new process anyway, and a Ray program's runner ends with it."""
        is_function = self.trainer_of(trial).kind == "function"
        return is_function and not (self.rules.reuse_process or trial.needs.alone)

    def has_own_process(self, trial: Trial) -> bool:
        return self.is_forked(trial) or self.trainer_of(trial).kind in ("command", "script")

    def with_advice(self, error: str) -> str:
        if "No module named" not in error:
            return error
        if self.own_python:
            return f"{error}. Add its package to the file that --requirements names"
        return f"{error}. Name the file that lists your packages with --requirements"

    def request_for(self, assignment: Assignment, workdir: Path) -> Message:
        """What the runner is told of an attempt."""
        trial, node_folder = assignment.trial, self.node_folder
        output = str(node_folder.output(assignment.attempt))
        inputs = {step: str(workdir / INPUTS / step) for step in self.needed_by(trial)}
        given = {**inputs, "out": output} if trial.step else {}
        return {
            "params": self._arguments(trial, given),
            "inputs": inputs,
            "seed": trial.seed,
            "gpus": trial.needs.gpus,
            "data": trial.data and str(workdir / trial.data),
            "dir": output,
            "log": str(node_folder.log(assignment.attempt)),
            "checkpoint": str(node_folder.checkpoint(assignment.attempt)),
            "cache": str(node_folder.cache),
            "lasting_cache": str(node_folder.lasting_cache),
            "is_continued": assignment.is_continued,
            "judged": self.rules.asha,
        }

    def _arguments(self, trial: Trial, given: Mapping[str, Value]) -> Mapping[str, object]:
        """What a program is started with. A function takes the parameters as they are."""
        trainer = self.trainer_of(trial)
        if trainer.kind == "script":
            return {"argv": script_command(trainer.target[0], {**trial.params, **given})}
        if trainer.kind == "command":
            argv = command_line(trainer.target, trial.params, given)
            return {"argv": argv, "sought": self.sought_in(trial)}
        return trial.params
