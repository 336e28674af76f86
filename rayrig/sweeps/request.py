"""From the options of `sweep`, `flow` or `scale` to a checked job. Nothing is touched yet."""

import logging
import os
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self, get_args

from mltasks.engine.entries import EarlierPlan
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Order, Rules
from mltasks.engine.journal import Journal
from mltasks.engine.links import Destination
from mltasks.goal import Goal, parse_captures, parse_goals
from mltasks.plan import Plan, Requirements
from mltasks.planning import PlanOptions, make_plan
from mltasks.planning.requirements import read_requirements
from mltasks.planning.user_code.project import Caller
from provision.inventory import read_inventory
from provision.inventory.saved import sources_in
from rayrig.backends import lasting_name
from rayrig.owner import owner_id, owner_name
from rayrig.sweeps.inputs import cache_megabytes, check_inputs
from rayrig.sweeps.notifications import checked_destinations, read_urls
from rayrig.sweeps.reruns import Ask, Reruns
from rayrig.sweeps.reservation import expiry_of, is_expiry
from rayrig.sweeps.variables import Env, read_variables, refuse_to_store_urls, without_secrets
from rayrig.time_options import parse_deadline, parse_timeout
from rayrig_common.errors import InputError
from rayrig_common.text import missing_file_hint

_log = logging.getLogger(__name__)

# Trials stop this long before a deadline, which leaves time to fetch them and write the report.
_LEAST_MARGIN, _MARGIN_SHARE, _MOST_MARGIN = 10, 0.1, 300
_MOST_EXPIRY_MARGIN = 900  # What is not fetched by then is lost.
_LEAST = {"slots": 1, "search": 1, "retries": 0, "max_fails": 1}

Planner = Callable[["Request"], Plan]


@dataclass(frozen=True)
class Request:
    """Each field is named as its option is. Making one raises InputError for a wrong option."""

    grid: Path  # Or a flow's file.
    inventory: Path | None = None
    out: Path | None = None
    trainer: str | None = None
    command: str | None = None
    sheet: str | None = None
    rows: str | None = None
    sample: int | None = None
    project: Path | None = None
    requirements: Path | None = None
    python: str | None = None
    env: Env | None = field(default=None, repr=False)
    env_file: Path | None = None
    notify: str | Sequence[str] | None = field(default=None, repr=False)
    slots: int | None = None
    metric: str | Sequence[str] | None = None
    capture: str | Sequence[str] | None = None
    timeout: str | float | None = None
    deadline: str | datetime | None = None
    retries: int = Rules.retries
    max_fails: int | None = None
    retry_failed: bool = False
    retry_cancelled: bool = False
    order: Order = Rules.order
    asha: bool = False
    search: int | None = None
    keep: str | Sequence[str] | None = None
    reuse_process: bool = False
    keep_results: bool = False
    ask: Ask | None = None  # What to do about outdated results. It has no option.
    caller: Caller | None = None  # Nor has this.
    first: bool = False
    detach: bool = False
    down: bool = False

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **others: object) -> Self:
        """From the `locals()` of a command or a public function: those that are its options."""
        given = {**arguments, **others}
        options = {field.name: given[field.name] for field in fields(cls) if field.name in given}
        for name in ("grid", "inventory", "out", "project", "requirements", "env_file"):
            if options.get(name) is not None:
                options[name] = Path(options[name])
        return cls(**options)

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            if (count := getattr(self, name)) is not None and count < least:
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} is {count}. Give a whole number of {least} or more.")
        if self.order not in (known := get_args(Order)):
            raise InputError(f'--order "{self.order}" is unknown. Choose {" or ".join(known)}.')
        parse_goals(self.metric)
        if self.down:
            self._check_down()

    @property
    def planning(self) -> PlanOptions:
        return PlanOptions(
            self.trainer, self.command, self.sheet, self.rows, self.sample, self.root, self.caller
        )

    @property
    def root(self) -> Path | None:
        if self.project and not self.project.is_dir():
            raise InputError(
                f"--project: there is no folder {self.project}.{missing_file_hint(self.project)}"
            )
        return self.project and self.project.resolve()

    @property
    def reruns(self) -> Reruns:
        return Reruns(self.keep_results, self.ask, self.retry_failed, self.retry_cancelled)

    @cached_property
    def variables(self) -> dict[str, str]:
        return read_variables(self.env, self.env_file)

    @cached_property
    def destinations(self) -> list[Destination]:
        return checked_destinations(self.notify)

    def checked(self, plan: Plan) -> Plan:
        plan = without_secrets(plan, self.variables, self.env_file)
        refuse_to_store_urls(plan, read_urls(self.notify))
        return plan

    def declared(self) -> Requirements | None:
        return read_requirements(self.requirements, self.python and str(self.python))

    def rules(self) -> Rules:
        """A deadline such as 2h counts from this call."""
        now = datetime.now(UTC)
        given = expiry_of(self.inventory) if is_expiry(self.deadline) else self.deadline
        end = None if given is None or given == "none" else parse_deadline(given, now)
        most = _MOST_EXPIRY_MARGIN if is_expiry(self.deadline) else _MOST_MARGIN
        goal, second_goal = parse_goals(self.metric)
        return Rules(
            goal=goal,
            second_goal=second_goal,
            slots=self.slots,
            timeout=None if self.timeout is None else parse_timeout(self.timeout),
            deadline=end.timestamp() if end else None,
            stop_at=_stop_time(end, now, most) if end else None,
            retries=self.retries,
            max_fails=self.max_fails,
            order=self.order,
            asha=self.asha,
            search=self.search,
            keep=(self.keep,) if isinstance(self.keep, str) else tuple(self.keep or ()),
            reuse_process=self.reuse_process,
            captures=parse_captures(self.capture),
        )

    def _check_down(self) -> None:
        if self.inventory is None:
            raise InputError("--down releases the cluster that -i names. Add -i, or leave it out.")
        if self.detach:
            raise InputError(
                "--down waits for the results, and --detach does not. Give one of them."
            )
        read_inventory(self.inventory)  # Only what `up` starts can be taken down.


def _stop_time(end: datetime, now: datetime, most_margin: float) -> float:
    left = (end - now).total_seconds()
    margin = min(max(_LEAST_MARGIN, left * _MARGIN_SHARE), most_margin, left / 2)
    return end.timestamp() - margin


def plan_grid(request: Request) -> Plan:
    options = replace(request.planning, search=request.search, asha=request.asha)
    return request.checked(make_plan(request.grid, options, request.declared()))


def new_job(request: Request, planner: Planner = plan_grid) -> Job:
    rules, plan = request.rules(), planner(request)
    out = request.out or Path("runs", request.grid.stem)
    if request.project is None and (kept := _released_project(plan, out)):
        _log.warning("%s has results with %s as the project. --project chooses another.", out, kept)
        plan = planner(replace(request, project=kept))
    if plan.metric and rules.goal is None:
        rules = replace(rules, goal=Goal.parse(plan.metric))
    for notice in plan.notices:
        _log.warning("%s", notice)
    check_folder(out)
    return _job(plan, rules, out, request.inventory)


def _released_project(plan: Plan, out: Path) -> Path | None:
    """Release 0.1.0 shipped only the trainer's folder, which did if its package was installed."""
    if plan.steps or plan.trainer.kind != "function" or "/" not in plan.trainer.target[0]:
        return None
    file = Path(plan.files[plan.trainer.target[0]])
    as_released = replace(plan.trainer, target=(file.name, *plan.trainer.target[1:]))
    for folder in map(SweepFolder, (out, *out.glob("runs/*"))):  # A study has a folder for each.
        if folder.journal.is_file():
            with Journal(folder) as journal:
                last = next(journal.all(Job), None)
                if (
                    last
                    and last.plan.trainer == as_released
                    and (
                        not last.plan.manifest
                        or any(past.released for past in journal.all(EarlierPlan))
                    )
                    and any(attempt.ending == "done" for attempt in journal.latest().values())
                ):
                    return file.parent
    return None


def resumed_job(request: Request, folder: SweepFolder) -> Job:
    """The job of a run folder once more."""
    if request.planning != PlanOptions() or request.requirements or request.python:
        raise InputError(
            f"{folder.root} is a run folder, which has its own grid, trainer and packages. "
            "Name the grid instead to change them, with this folder as --out."
        )
    with Journal(folder) as journal:
        earlier = journal.job()
    check_inputs(folder, earlier.bundle)
    rules = with_kept_rules(request.rules(), earlier.rules)
    job = replace(_job(earlier.plan, rules, folder.root, request.inventory), bundle=earlier.bundle)
    # An archive of release 0.1.0 may hold secrets, which must not stay in a node's cache.
    return job if job.plan.manifest else replace(job, cache_megabytes=0)


def with_kept_rules(given: Rules, kept: Rules) -> Rules:
    """What says how to judge trials is kept unless given."""
    return replace(
        given,
        goal=given.goal or kept.goal,
        second_goal=given.second_goal if given.goal else kept.second_goal,
        timeout=given.timeout or kept.timeout,
        asha=given.asha or kept.asha,
        search=given.search or kept.search,
        keep=given.keep or kept.keep,
        captures=tuple(dict([*kept.captures, *given.captures]).items()),
        reuse_process=given.reuse_process or kept.reuse_process,
    )


def _job(plan: Plan, rules: Rules, out: Path, inventory: Path | None) -> Job:
    if rules.captures and plan.trainer.kind != "command":
        raise InputError("--capture reads what a --command prints. A function returns its metrics.")
    name, nodes = secrets.token_hex(6), lasting_name(inventory)
    job = Job(name, time.time(), plan, rules, bundle=name, home=str(out.resolve()), inventory=nodes)
    lists = tuple(source.path for source in sources_in(inventory)) if inventory else ()
    job = replace(job, takes_requests=True, node_lists=lists)
    return replace(job, cache_megabytes=cache_megabytes(), owner=owner_name(), owner_id=owner_id())


def check_folder(out: Path) -> None:
    """Better now than after the minutes that a cluster takes to come up."""
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        why = "cannot be written to" if nearest.is_dir() else "is a file"
        raise InputError(f"{out} cannot be the run folder: {nearest} {why}. Choose another --out.")
