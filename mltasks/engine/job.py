"""What one launch asks of the scheduler."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeGuard

from mltasks.goal import MEASURED, Goal
from mltasks.plan import Plan, Step, Trainer, Trial
from mltasks.record import Attempt, is_asked_for
from rayrig_common.file_cache import DEFAULT_MEGABYTES

Order = Literal["longest", "waves"]


@dataclass(frozen=True)
class Rules:
    """How a plan is to be run. None of this is part of a trial's identity."""

    goal: Goal | None = None  # None: guess it from the first metrics.
    second_goal: Goal | None = None  # Ranks nothing. Results show its trade-off with the goal.
    is_reranked: bool = field(default=False, compare=False)  # Then later launches keep the goal.
    slots: int | None = None  # Per node. None: one for each core.
    nodes: int | None = None  # Use exactly this many. None: all that are alive.
    timeout: float | None = None  # Seconds for one attempt.
    deadline: float | None = None  # Unix seconds.
    stop_at: float | None = field(default=None, compare=False)  # Before that, on the head's clock.
    expiry: float | None = field(default=None, compare=False)  # Of the reservation, as listed,
    expires: float | None = field(default=None, compare=False)  # and on the head's clock.
    retries: int = 3  # Of a trial whose attempts are lost.
    order: Order = "longest"
    asha: bool = False
    search: int | None = None  # Let Optuna pick this many of the plan's trials.
    keep: tuple[str, ...] = ()  # Patterns of files that come back whatever their size.
    reuse_process: bool = False  # A slot's trials of a function share one process.
    max_fails: int | None = None  # End once so many trials of this job have failed.
    variables: tuple[str, ...] = ()  # Of `--env`. Their values are among the job's links.
    captures: tuple[tuple[str, str], ...] = ()  # Metrics' names, with patterns of printed text.

    def series_of(self, trial: Trial) -> Hashable:
        """What the trials have in common that run in turn. For any other, this is its own id."""
        # These rules decide which trials run, when, or for how long, or they time them.
        is_ruled = self.asha or self.nodes or self.order == "waves" or self.search is not None
        if is_ruled or trial.needs.alone or not trial.series:
            return trial.id
        return trial.series, trial.needs

    def sought(self, trainer: Trainer, step: Step | None = None) -> dict[str, str]:
        """The metrics to find in a command's text: each with its pattern, or "" for its name."""
        if trainer.kind != "command":
            return {}
        goal = self.goal if step is None else Goal.parse(step.metric) if step.metric else None
        names = [goal.metric] if goal else []
        if self.second_goal and self.second_goal.metric not in MEASURED:
            names.append(self.second_goal.metric)
        return {**dict.fromkeys(names, ""), **dict(self.captures)}


@dataclass(frozen=True)
class Environment:
    """The build of a plan's requirements."""

    folder: str  # On the head.
    lock: str  # Names the lock in the run folder.


@dataclass(frozen=True)
class Job:
    """A plan, with all that the scheduler needs to run it."""

    id: str
    requested: float  # Unix seconds.
    plan: Plan
    rules: Rules = Rules()
    python: str | None = None  # The trials' interpreter, if not the scheduler's own.
    bundle: str = ""  # Names the project's archive. A resumed job has that of the job before it.
    home: str = ""  # The run folder, on the launcher's machine.
    inventory: str | None = None  # The node list there. None: embedded Ray.
    node_lists: tuple[str, ...] = ()  # The user's own files, if `inventory` stands for several.
    again: Mapping[str, int] = field(default_factory=dict)  # Attempts to redo, by number.
    skipped: tuple[str, ...] = ()  # The steps that had finished before this launch.
    elastic: bool = False  # Ray's own autoscaler may add nodes, of kinds that it does not tell.
    environment: Environment | None = None  # For the user's code; `python` is then the built-in's.
    import_paths: tuple[str, ...] = ()  # The shipped folders that hold the project's packages.
    private: str | None = None  # For its secrets, a folder on the launcher's machine.
    cache: str | None = None  # The nodes' cache of files, if it is not in their prefix.
    cache_megabytes: int = DEFAULT_MEGABYTES
    notify: tuple[str, ...] = ()  # The services of `--notify`. Their URLs are among its links.
    takes_requests: bool = False  # The engine of release 0.1.0 does not.
    revision: int = 0  # How many edits have changed its files since it started.
    edits: int = 0  # How many requests have changed its plan or rules.
    owner: str = ""  # Who started it, as user@computer.
    owner_id: str = ""  # Tells apart owners whose names are alike.

    def is_result(self, latest: Attempt | None) -> TypeGuard[Attempt]:
        """Whether a trial's latest attempt settles it."""
        if latest is None or latest.ending in (None, "lost"):
            return False
        return self.again.get(latest.trial) != latest.number and not self.lacks_files(latest)

    def lacks_files(self, attempt: Attempt) -> bool:
        """Whether it left files on its node that `--keep` now asks for."""
        return any(is_asked_for(file, self.rules.keep) for file in attempt.left)

    def missing(self, latest: Mapping[str, Attempt]) -> list[Trial]:
        """The distinct trials that have no result yet."""
        distinct: dict[str, Trial] = {}
        for trial in self.plan.trials:
            if not self.is_result(latest.get(trial.id)):
                distinct.setdefault(trial.id, trial)
        return list(distinct.values())

    def failures(self, latest: Mapping[str, Attempt]) -> set[str]:
        """The trials that have failed in this job, and are not to run again."""
        attempts = (latest.get(trial.id) for trial in self.plan.trials)
        failed = (each for each in attempts if self.is_result(each) and each.ending == "failed")
        return {each.trial for each in failed if each.started >= self.requested}

    def wanted(self, latest: Mapping[str, Attempt]) -> int:
        """How many more trials must finish for the job to be complete."""
        missing = len(self.missing(latest))
        if self.rules.search is None:
            return missing
        attempts = (latest.get(trial) for trial in {trial.id for trial in self.plan.trials})
        # A trial that was cancelled before it began takes none of the search's places.
        finished = sum(bool(attempt.node) for attempt in attempts if self.is_result(attempt))
        return max(0, min(missing, self.rules.search - finished))

    def in_grid(self, problems: str) -> str:
        """With the grid's name before each line, which begins with a row."""
        grid = Path(self.plan.source.path).name
        return "\n".join(f"{grid}, {problem}" for problem in problems.splitlines())
