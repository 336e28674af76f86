"""Carrying out a request, with its bucket kept up to date and its cluster released afterwards."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from rayrig.cluster import BringUp
from rayrig.sweeps.following import Outcome
from rayrig.sweeps.jobs import Planner, new_job, plan_grid, resumed_job
from rayrig.sweeps.launching import launch
from rayrig.sweeps.mirror import Mirror
from rayrig.sweeps.mirroring import is_run_folder, mirrored, run_folder
from rayrig.sweeps.place import open_place
from rayrig.sweeps.progress import OnProgress
from rayrig.sweeps.releasing import down_afterwards
from rayrig.sweeps.request import Request


def run_sweep(request: Request, bring_up: BringUp, on_progress: OnProgress) -> Outcome:
    if not is_run_folder(request.grid):
        return plan_and_run(request, plan_grid, bring_up, on_progress)
    with run_folder(request.grid) as here:
        return _run(resumed_job(request, SweepFolder(here)), request, bring_up, on_progress)


def plan_and_run(
    request: Request, planner: Planner, bring_up: BringUp, on_progress: OnProgress
) -> Outcome:
    mirror = Mirror.of(request.out) if request.out else None
    job = new_job(replace(request, out=mirror.folder.root) if mirror else request, planner)
    with mirrored(mirror):
        return _run(job, request, bring_up, on_progress)


def _run(job: Job, request: Request, bring_up: BringUp, on_progress: OnProgress) -> Outcome:
    folder = SweepFolder(Path(job.home))
    ready_place = cache(partial(open_place, request.inventory, folder, bring_up))
    with down_afterwards(request, lambda: [folder]):
        return launch(
            job,
            ready_place,
            on_progress,
            retry_failed=request.retry_failed,
            detach=request.detach,
            reruns=request.reruns,
        )
