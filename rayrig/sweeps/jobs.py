"""From a request to a checked job. Nothing is touched until all of it is sound."""

import logging
import os
import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.plan import Plan
from mltasks.planning import PlanOptions, make_plan
from rayrig.sweeps.place import lasting_name
from rayrig.sweeps.request import Request
from rayrig_common.errors import InputError

_log = logging.getLogger(__name__)

Planner = Callable[[Request], Plan]


def plan_grid(request: Request) -> Plan:
    return make_plan(request.grid, request.planning)


def new_job(request: Request, planner: Planner = plan_grid) -> Job:
    rules, plan = request.rules(), planner(request)
    for notice in plan.notices:
        _log.warning("%s", notice)
    out = request.out or Path("runs", request.grid.stem)
    _check_folder(out)
    return _job(plan, rules, out, request.inventory)


def resumed_job(request: Request, folder: SweepFolder) -> Job:
    """The job of a run folder once more. What says how to judge trials is kept unless given."""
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
    given, kept = request.rules(), earlier.rules
    rules = replace(
        given,
        goal=given.goal or kept.goal,
        timeout=given.timeout or kept.timeout,
        asha=given.asha or kept.asha,
        search=given.search or kept.search,
        keep=given.keep or kept.keep,
        reuse_process=given.reuse_process or kept.reuse_process,
    )
    return replace(_job(earlier.plan, rules, folder.root, request.inventory), bundle=earlier.bundle)


def _job(plan: Plan, rules: Rules, out: Path, inventory: Path | None) -> Job:
    name, nodes = secrets.token_hex(6), lasting_name(inventory)
    return Job(
        name, time.time(), plan, rules, bundle=name, home=str(out.resolve()), inventory=nodes
    )


def _check_folder(out: Path) -> None:
    """Better now than after the minutes that a cluster takes to come up."""
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        why = "cannot be written to" if nearest.is_dir() else "is a file"
        raise InputError(f"{out} cannot be the run folder: {nearest} {why}. Choose another --out.")
