"""Start a sweep or a flow in a run folder, which may already hold earlier work."""

import logging
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.links import (
    Destination,
    destination_links,
    drop_private_folder,
    save_links,
    variables_in,
)
from mltasks.engine.steps.resume import resumed
from mltasks.engine.supervisor import wait_until_gone
from mltasks.engine.worker.masking import Mask
from mltasks.plan import Plan, Value
from mltasks.record import Attempt
from mltasks.s3.finder import links_to
from rayrig.backends import open_backend, ready_backend
from rayrig.backends.base import Backend, JobGoneError
from rayrig.cluster_needs import BringUp, needs_of
from rayrig.environments.building import with_environment
from rayrig.environments.locking import Locks
from rayrig.sweeps.down import down_afterwards
from rayrig.sweeps.edit import Editor
from rayrig.sweeps.follow import (
    SweepResult,
    attach,
    current_result,
    follow_to_end,
)
from rayrig.sweeps.inputs import (
    MoveIn,
    drop_inputs,
    keep_command_lines_out,
    packed_inputs,
    private_links,
    with_private_folder,
)
from rayrig.sweeps.notifications import notifying, tell_that_they_stay
from rayrig.sweeps.progress import OnProgress, Progress
from rayrig.sweeps.renewal import heed_renewal
from rayrig.sweeps.request import Planner, Request, new_job, plan_grid, resumed_job
from rayrig.sweeps.reread import with_logs_reread
from rayrig.sweeps.reruns import Reruns, RunHistory
from rayrig.sweeps.reservation import warn_of_overrun
from rayrig.sweeps.restart import stop_earlier
from rayrig.sweeps.run_folder import explaining_write_errors, launcher_lock
from rayrig.sweeps.s3 import Mirror, is_run_folder, mirrored, run_folder
from rayrig.sweeps.waiting import take_place
from rayrig_common.messages import counted

_log = logging.getLogger(__name__)

_RUN_AGAIN = Reruns()


def run_sweep(request: Request, bring_up: BringUp, on_progress: OnProgress) -> SweepResult:
    if not is_run_folder(request.grid):
        return _plan_and_run(request, plan_grid, bring_up, on_progress)
    with run_folder(request.grid) as here:
        return _run(resumed_job(request, SweepFolder(here)), request, bring_up, on_progress)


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
        if not folder.journal.exists():
            ready()  # A backend that cannot be had leaves no run folder behind.
        elif may_edit and _edit(job, locks, reruns, move_in, variables):
            stack.close()
            with Journal(folder) as journal:
                _tell_what_stays(journal.job(), variables, destinations)
                take_place(partial(open_backend, job.inventory), journal, first=first, detach=False)
                if detach:
                    return current_result(folder, journal)
            return attach(folder.root, on_progress)
        stack.enter_context(launcher_lock(folder))
        stack.enter_context(explaining_write_errors(folder))
        journal = stack.enter_context(Journal(folder, create=True))

        last = next(journal.all(Job), None)
        job = _with_variables_of(last, _ranked_as(last, job), variables)
        job = replace(job, notify=tuple(each.name for each in destinations))
        private = cache(partial(private_links, job, variables, is_new=is_new))
        earlier = last if journal.job_state().ending is None else None
        proposed, history = job, RunHistory(job, folder, journal) if is_new else None
        vouch = history.consult(reruns) if history else False
        job = history.job() if history else job
        retries = reruns.retry_failed or reruns.retry_cancelled
        if earlier and not retries and _is_already_started(job, earlier, ready, journal):
            _log.info("This sweep was already started.")
            _tell_what_stays(earlier, variables, destinations)
            job = earlier
        else:
            if earlier:
                private()  # Nothing is stopped for the sake of a job that cannot start.
                stop_earlier(earlier, job, ready, reruns, journal)
                history = history and RunHistory(proposed, folder, journal)  # After the fetch.
            wait_until_gone(folder)
            job = with_logs_reread(history.job(vouch=vouch) if history else job, journal)
            latest = journal.latest()
            job = replace(job, again={**job.again, **reruns.again(job, latest)})
            if job.plan.steps:
                job = resumed(job, latest, folder)
            backend = None
            if job.wanted(latest):
                _tell_of_left_files(job, latest)
                links, backend = links | private() | destination_links(destinations), ready()
                job = with_private_folder(job) if links else job
                job = with_environment(backend.adapt(job), locks, backend)
                warn_of_overrun(job, journal)
            if history and move_in:
                history.keep_released_inputs()
                move_in(job.bundle)
            _record(job, history, journal, is_complete=backend is None)
            stack.enter_context(_stopped_if_interrupted(job, folder))
            _start(job, links, backend, journal)
            stack.enter_context(notifying(job, last, backend, destinations, detach=detach))
            detach = detach or backend is None
        is_queued = take_place(ready, journal, first=first, detach=detach)
        if detach:
            return replace(current_result(folder, journal), is_queued=is_queued)
        return follow_to_end(ready(), job, journal, on_progress)


def _edit(
    job: Job, locks: Locks, reruns: Reruns, move_in: MoveIn | None, variables: Mapping[str, str]
) -> bool:
    folder = SweepFolder(Path(job.home))
    with explaining_write_errors(folder), Journal(folder) as journal:
        heed_renewal(folder.root, job.inventory)
        if journal.job_state().ending or (last := next(journal.all(Job), None)) is None:
            return False
        job = _with_variables_of(last, _ranked_as(last, job), variables)
        check = partial(private_links, job, variables, is_new=move_in is not None)
        return Editor(journal, locks, reruns, move_in, check).edit(job)


def _tell_what_stays(
    running: Job, variables: Mapping[str, str], destinations: Sequence[Destination]
) -> None:
    if variables:
        _log.info("It keeps the values of --env that it had. `rayrig stop` ends it.")
    tell_that_they_stay(running, destinations)


def _ranked_as(last: Job | None, job: Job) -> Job:
    """A metric that `report` was given holds until another is."""
    if last and last.rules.is_reranked and job.rules.goal in (None, last.rules.goal):
        return replace(job, rules=replace(job.rules, goal=last.rules.goal, is_reranked=True))
    return job


def _with_variables_of(last: Job | None, job: Job, given: Mapping[str, str]) -> Job:
    """A folder's trials keep getting a variable, until it is given with no value."""
    names = {*(last.rules.variables if last else ()), *given}
    needed = tuple(sorted(name for name in names if given.get(name) != ""))
    return replace(job, rules=replace(job.rules, variables=needed))


def _tell_of_left_files(job: Job, latest: Mapping[str, Attempt]) -> None:
    attempts = (latest[trial.id] for trial in job.missing(latest) if trial.id in latest)
    if lacking := sum(map(job.lacks_files, attempts)):
        _log.warning(
            "--keep asks for files that %s left behind. They are fetched; where a node no longer "
            "has them, the trial runs again.",
            counted(lacking, "finished trial"),
        )


def _record(job: Job, history: RunHistory | None, journal: Journal, *, is_complete: bool) -> None:
    folder = journal.folder
    folder.stop_request.unlink(missing_ok=True)
    shutil.rmtree(folder.requests, ignore_errors=True)
    job_state = JobState(ending="complete") if is_complete else JobState()
    journal.write(*(history.entries() if history else ()), job, job_state)
    if history:
        drop_inputs(folder, but={job.bundle, *history.versions_in_use(job.plan)})


@contextmanager
def _stopped_if_interrupted(job: Job, folder: SweepFolder) -> Iterator[None]:
    """For a Ctrl-C that comes when a local job has started, but is not followed yet."""
    try:
        yield
    except KeyboardInterrupt:
        if job.inventory is None:
            folder.stop_request.touch()
        raise


def _start(job: Job, links: Mapping[str, str], backend: Backend | None, journal: Journal) -> None:
    if backend is None:
        _log.info("Every trial already has its result.")
        return
    if job.notify or Mask(variables_in(links)):
        keep_command_lines_out(journal.folder)
    save_links(job, links)
    try:
        backend.start(job, journal)
    finally:
        if job.inventory:  # They have gone to where the scheduler is.
            drop_private_folder(job)


def _is_already_started(
    job: Job, earlier: Job, ready: Callable[[], Backend], journal: Journal
) -> bool:
    """Whether the folder's earlier job is this very one, and still there to be followed."""
    # A flow's trials grow in number as it runs, and its steps' keys stand for them.
    before, now = (list(each.plan.steps or each.plan.trials) for each in (earlier, job))
    if not (before == now and (earlier.rules, earlier.inventory) == (job.rules, job.inventory)):
        return False
    try:
        ready().fetch(earlier, journal)
    except JobGoneError:
        return False
    return journal.job_state().ending in (None, "complete")
