"""From what the user asked for to a checked job. Nothing is touched until all of it is sound."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Order, Rules
from mltasks.goal import Goal
from mltasks.planning import PlanOptions, make_plan
from rayrig.errors import InputError
from rayrig.sweeps.following import OnProgress, Outcome
from rayrig.sweeps.launching import launch, new_job
from rayrig.sweeps.place import Place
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


def carry_out(
    request: Request, bring_up: Callable[[Path], "Cluster"], on_progress: OnProgress
) -> Outcome:
    rules = _rules(request)
    plan = make_plan(request.grid, request.planning)
    for notice in plan.notices:
        _log.warning("%s", notice)
    out = request.out or Path("runs", request.grid.stem)
    _check_folder(out)

    def ready_place(folder: SweepFolder) -> Place:
        if request.inventory is None:
            from rayrig.sweeps.embedded import Embedded

            return Embedded(folder)
        from rayrig.sweeps.head import Head

        return Head(folder, bring_up(request.inventory))

    job = new_job(plan, rules, out, request.inventory)
    return launch(
        job, ready_place, on_progress, retry_failed=request.retry_failed, detach=request.detach
    )


def _rules(request: Request) -> Rules:
    for flag, count, least in (
        ("slots", request.slots, 1),
        ("search", request.search, 1),
        ("retries", request.retries, 0),
    ):
        if count is not None and count < least:
            raise InputError(f"--{flag} is {count}. Give a whole number of {least} or more.")
    if request.order not in ("longest", "waves"):
        raise InputError(f'--order "{request.order}" is unknown. Choose longest or waves.')
    return Rules(
        goal=None if request.metric is None else Goal.parse(request.metric),
        slots=request.slots,
        timeout=None if request.timeout is None else parse_timeout(request.timeout),
        stop_at=None if request.deadline is None else _stop_time(request.deadline),
        retries=request.retries,
        order=request.order,
        asha=request.asha,
        search=request.search,
    )


def _stop_time(deadline: str | datetime) -> float:
    now = datetime.now(UTC)
    end = parse_deadline(deadline, now)
    left = (end - now).total_seconds()
    margin = min(max(_LEAST_MARGIN, left * _MARGIN_SHARE), _MOST_MARGIN, left / 2)
    return end.timestamp() - margin


def _check_folder(out: Path) -> None:
    """Better now than after the minutes that a cluster takes to come up."""
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        why = "cannot be written to" if nearest.is_dir() else "is a file"
        raise InputError(f"{out} cannot be the run folder: {nearest} {why}. Choose another --out.")
