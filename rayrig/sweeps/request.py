"""From what the user asked for to a checked job. Nothing is touched until all of it is sound."""

import logging
import os
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Order, Rules
from mltasks.engine.journal import Journal
from mltasks.goal import Goal
from mltasks.plan import Plan
from mltasks.planning import PlanOptions, make_plan
from mltasks.storage.address import address_of
from rayrig.errors import InputError
from rayrig.sweeps.following import OnProgress, Outcome
from rayrig.sweeps.launching import launch
from rayrig.sweeps.mirror import Mirror
from rayrig.sweeps.mirroring import is_run_folder, mirrored, run_folder
from rayrig.sweeps.place import lasting_name, open_place
from rayrig.sweeps.releasing import check_down, down_afterwards
from rayrig.times import parse_deadline, parse_timeout

if TYPE_CHECKING:
    from provision.cluster import Cluster

_log = logging.getLogger(__name__)

# Trials stop this long before a deadline, which leaves time to fetch them and write the report.
_LEAST_MARGIN, _MARGIN_SHARE, _MOST_MARGIN = 10, 0.1, 300


@dataclass(frozen=True)
class Request:
    """The options of `rayrig sweep`."""

    grid: Path
    inventory: Path | None = None
    out: Path | None = None
    planning: PlanOptions = field(default_factory=PlanOptions)
    slots: int | None = None
    metric: str | None = None
    timeout: str | float | None = None
    deadline: str | datetime | None = None
    retries: int = Rules.retries
    retry_failed: bool = False
    order: Order = Rules.order
    asha: bool = False
    search: int | None = None
    detach: bool = False
    down: bool = False


def carry_out(
    request: Request, bring_up: Callable[[Path], "Cluster"], on_progress: OnProgress
) -> Outcome:
    if request.down:
        check_down(request.inventory, detach=request.detach)
    with ExitStack() as stack:
        job = _job_in_its_folder(request, stack)
        folder = SweepFolder(Path(job.home))
        ready_place = cache(partial(open_place, request.inventory, folder, bring_up))
        stack.enter_context(down_afterwards(request.inventory if request.down else None, folder))
        return launch(
            job, ready_place, on_progress, retry_failed=request.retry_failed, detach=request.detach
        )


def _job_in_its_folder(request: Request, stack: ExitStack) -> Job:
    """A run folder in S3 is kept up to date for as long as the stack is open."""
    if is_run_folder(request.grid):
        return _resumed_job(replace(request, grid=stack.enter_context(run_folder(request.grid))))
    mirror = Mirror.of(request.out) if request.out else None
    job = planned_job(replace(request, out=mirror.folder.root) if mirror else request)
    stack.enter_context(mirrored(mirror))
    return job


def planned_job(request: Request) -> Job:
    rules = rules_of(request)
    return job_for(request, make_plan(request.grid, request.planning), rules)


def job_for(request: Request, plan: Plan, rules: Rules) -> Job:
    for notice in plan.notices:
        _log.warning("%s", notice)
    out = request.out or Path("runs", request.grid.stem)
    _check_folder(out)
    return _job(plan, rules, out, request.inventory)


def _resumed_job(request: Request) -> Job:
    """The job of a run folder once more. What says how to judge trials is kept unless given."""
    folder = SweepFolder(request.grid)
    if request.planning != PlanOptions() or request.out is not None:
        raise InputError(
            f"{folder.root} is a run folder, which has its own grid and trainer. "
            "Name the grid instead to change them, with this folder as --out."
        )
    with Journal(folder) as journal:
        earlier = journal.job()
    if not folder.bundle(earlier.bundle).exists():
        raise InputError(
            f"{folder.bundle(earlier.bundle)} is missing. Name the grid instead, with "
            "this folder as --out."
        )
    given, kept = rules_of(request), earlier.rules
    rules = replace(
        given,
        goal=given.goal or kept.goal,
        timeout=given.timeout or kept.timeout,
        asha=given.asha or kept.asha,
        search=given.search or kept.search,
    )
    return replace(_job(earlier.plan, rules, folder.root, request.inventory), bundle=earlier.bundle)


def _job(plan: Plan, rules: Rules, out: Path, inventory: Path | None) -> Job:
    name, nodes = secrets.token_hex(6), lasting_name(inventory)
    return Job(
        name, time.time(), plan, rules, bundle=name, home=str(out.resolve()), inventory=nodes
    )


def rules_of(request: Request) -> Rules:
    for flag, count, least in (
        ("slots", request.slots, 1),
        ("search", request.search, 1),
        ("retries", request.retries, 0),
    ):
        if count is not None and count < least:
            raise InputError(f"--{flag} is {count}. Give a whole number of {least} or more.")
    if request.order not in ("longest", "waves"):
        raise InputError(f'--order "{request.order}" is unknown. Choose longest or waves.')
    now = datetime.now(UTC)
    end = None if request.deadline is None else parse_deadline(request.deadline, now)
    return Rules(
        goal=None if request.metric is None else Goal.parse(request.metric),
        slots=request.slots,
        timeout=None if request.timeout is None else parse_timeout(request.timeout),
        deadline=end.timestamp() if end else None,
        stop_at=_stop_time(end, now) if end else None,
        retries=request.retries,
        order=request.order,
        asha=request.asha,
        search=request.search,
    )


def _stop_time(end: datetime, now: datetime) -> float:
    left = (end - now).total_seconds()
    margin = min(max(_LEAST_MARGIN, left * _MARGIN_SHARE), _MOST_MARGIN, left / 2)
    return end.timestamp() - margin


def _check_folder(out: Path) -> None:
    """Better now than after the minutes that a cluster takes to come up."""
    if address := address_of(out):
        raise InputError(f"Only `rayrig sweep` writes to {address}. Give a folder here as --out.")
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        why = "cannot be written to" if nearest.is_dir() else "is a file"
        raise InputError(f"{out} cannot be the run folder: {nearest} {why}. Choose another --out.")
