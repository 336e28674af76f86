"""Start a sweep or a flow in a run folder, which may already hold earlier work."""

import logging
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.links import Destination
from mltasks.plan import Plan, Value
from mltasks.s3.finder import links_to
from rayrig.artifacts.description import is_artifact
from rayrig.backends import open_backend, ready_backend
from rayrig.backends.base import Backend
from rayrig.cluster_needs import BringUp, needs_of
from rayrig.environments.locking import Locks
from rayrig.scaling.study import is_study
from rayrig.sweeps.down import down_afterwards
from rayrig.sweeps.edit import Editor, EditResult
from rayrig.sweeps.follow import SweepResult, attach, current_result, follow_to_end
from rayrig.sweeps.given import Given
from rayrig.sweeps.inputs import packed_inputs
from rayrig.sweeps.progress import OnProgress, Progress
from rayrig.sweeps.renewal import heed_renewal
from rayrig.sweeps.request import Planner, Request, new_job, plan_grid, resumed_job
from rayrig.sweeps.reruns import Reruns
from rayrig.sweeps.run_folder import explaining_write_errors, is_followed, launcher_lock
from rayrig.sweeps.s3 import Mirror, is_run_folder, mirrored, run_folder
from rayrig.sweeps.start import ALREADY_STARTED, started
from rayrig.sweeps.waiting import take_place

_log = logging.getLogger(__name__)

_RUN_AGAIN = Reruns()


def run_sweep(request: Request, bring_up: BringUp, on_progress: OnProgress) -> SweepResult:
    if _is_rerun(request):
        from rayrig.artifacts.rerun import rerun_job  # Slow to import.

        return _run(*rerun_job(request), bring_up, on_progress)
    if not is_run_folder(request.grid):
        return _plan_and_run(request, plan_grid, bring_up, on_progress)
    with run_folder(request.grid) as here:
        return _run(resumed_job(request, SweepFolder(here)), request, bring_up, on_progress)


def _is_rerun(request: Request) -> bool:
    """Whether it is to be trained afresh. A run folder with no other --out is resumed instead."""
    if request.out and (is_run_folder(request.grid) or is_study(request.grid)):
        return request.out.resolve() != request.grid.resolve()
    return is_artifact(request.grid)


def run_flow(
    request: Request, params: Mapping[str, Value | Path], bring_up: BringUp, on_progress: OnProgress
) -> SweepResult:
    from mltasks.flows import plan_flow

    def planner(request: Request) -> Plan:
        return request.checked(plan_flow(request.grid, params, request.declared(), request.root))

    return _plan_and_run(request, planner, bring_up, on_progress)


def _plan_and_run(
    request: Request, planner: Planner, bring_up: BringUp, on_progress: OnProgress
) -> SweepResult:
    mirror = Mirror.of(request.out) if request.out else None
    job = new_job(replace(request, out=mirror.folder.root) if mirror else request, planner)
    with mirrored(mirror):
        return _run(job, request, bring_up, on_progress)


def _run(job: Job, request: Request, bring_up: BringUp, on_progress: OnProgress) -> SweepResult:
    folder = SweepFolder(Path(job.home))
    needs = needs_of(job, stays_attached=not (request.detach or request.down))
    ready = cache(partial(ready_backend, request.inventory, bring_up, needs))
    with down_afterwards(request, lambda: [folder]):
        return launch(
            job,
            ready,
            _telling_of_watch(folder, on_progress),
            first=request.first,
            detach=request.detach,
            reruns=request.reruns,
            variables=request.variables,
            destinations=request.destinations,
            may_edit=True,
        )


def _telling_of_watch(folder: SweepFolder, on_progress: OnProgress) -> OnProgress:
    """With the first progress, since only then is there something to watch."""

    @cache
    def tell() -> None:
        _log.info("For a live report, run `rayrig watch %s`.", shlex.quote(str(folder.root)))

    def show(progress: Progress) -> None:
        tell()
        on_progress(progress)

    return show


def launch(
    job: Job,
    ready: Callable[[], Backend],
    on_progress: OnProgress,
    *,
    first: bool = False,
    detach: bool = False,
    reruns: Reruns = _RUN_AGAIN,
    variables: Mapping[str, str] = {},
    destinations: Sequence[Destination] = (),
    may_edit: bool = False,
) -> SweepResult:
    """Run what the job's folder still lacks. Only then is `ready` asked for the backend.

    With `may_edit`, a job that still runs there takes this one up if it can, and is not stopped.
    """
    folder, links = SweepFolder(Path(job.home)), links_to(job.plan.stored)
    is_new = not folder.archive(job.bundle).exists()  # Or it is resumed with the folder's files.
    locks = Locks(job.plan, folder, is_resumed=not is_new)
    locks.check(is_local=job.inventory is None)
    with ExitStack() as stack:
        move_in = stack.enter_context(packed_inputs(folder, job)) if is_new else None
        given = Given(ready, locks, reruns, move_in, links, variables, destinations)
        if not folder.journal.exists():
            ready()  # A backend that cannot be had leaves no run folder behind.
        elif may_edit and _goes_on_as(job, given, first=first):
            stack.close()
            return _join(folder, given, on_progress, first=first, detach=detach)
        stack.enter_context(launcher_lock(folder))
        stack.enter_context(explaining_write_errors(folder))
        journal = stack.enter_context(Journal(folder, create=True))
        running = stack.enter_context(started(job, given, journal, detach=detach))
        is_queued = take_place(ready, journal, first=first, detach=detach)
        if detach or running is None:
            return replace(current_result(folder, journal), is_queued=is_queued)
        return follow_to_end(ready(), running, journal, on_progress)


def _goes_on_as(job: Job, given: Given, *, first: bool) -> bool:
    """Whether the folder's running job now stands for this one."""
    if (result := _edit(job, given)) is not EditResult.UNCHANGED:
        return result is EditResult.TAKEN
    if not is_followed(SweepFolder(Path(job.home))):
        given.ready()  # It repairs the cluster.
    elif not (first or given.reruns.retries):
        return False  # A second launcher with nothing to ask for is refused at the lock.
    _log.info("%s%s", ALREADY_STARTED, " It has nothing to retry." * given.reruns.retries)
    return True


def _edit(job: Job, given: Given) -> EditResult:
    folder = SweepFolder(Path(job.home))
    with explaining_write_errors(folder), Journal(folder) as journal:
        heed_renewal(folder.root, job.inventory)
        if journal.job_state().ending or (last := next(journal.all(Job), None)) is None:
            return EditResult.NEEDS_START
        return Editor(journal, given).edit(given.after(last, job))


def _join(
    folder: SweepFolder, given: Given, on_progress: OnProgress, *, first: bool, detach: bool
) -> SweepResult:
    """Go on as `attach` does, since another launcher may follow the job."""
    with Journal(folder) as journal:
        job = journal.job()
        given.tell_what_stays(job)
        backend = partial(open_backend, job.inventory)
        is_queued = take_place(backend, journal, first=first, detach=detach)
        if detach:
            return replace(current_result(folder, journal), is_queued=is_queued)
    return attach(folder.root, on_progress)
