"""Starting a plan in a run folder, which may already hold earlier work."""

import logging
import secrets
import shutil
import tarfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mltasks.engine.entries import Pulse
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.engine.keeper import wait_until_gone
from mltasks.plan import Plan
from rayrig.errors import InputError, RayrigError, public_errors
from rayrig.sweeps.following import (
    OnProgress,
    Outcome,
    give_up,
    home_disk,
    see_through,
    standing,
    wind_up,
)
from rayrig.sweeps.lock import exclusively
from rayrig.sweeps.place import JobGoneError, Place, place_of

_log = logging.getLogger(__name__)

_OUTPUTS = ("results.csv", "results.xlsx", "report.html")


def new_job(plan: Plan, rules: Rules, out: Path, inventory: Path | None) -> Job:
    return Job(
        id=secrets.token_hex(6),
        requested=time.time(),
        plan=plan,
        rules=rules,
        home=str(out.resolve()),
        inventory=str(inventory.absolute()) if inventory else None,
    )


def launch(
    job: Job,
    ready_place: Callable[[SweepFolder], Place],
    on_progress: OnProgress,
    *,
    retry_failed: bool,
    detach: bool,
) -> Outcome:
    """Run what the job's folder still lacks. `ready_place` is called only if there is any."""
    folder = SweepFolder(Path(job.home))
    _refuse_to_overwrite(folder, Path(job.plan.source.path))
    # A place that cannot be had leaves no run folder behind.
    place = None if folder.journal.exists() else ready_place(folder)
    with exclusively(folder), home_disk(folder), Journal(folder, create=True) as journal:
        earlier = next(journal.all(Job), None) if journal.pulse().ending is None else None
        if earlier and not retry_failed and _is_same(earlier, job):
            place = place or ready_place(folder)
            if _still_holds(place, earlier, journal):
                _log.info("This sweep was already started; following it.")
                if detach:
                    return standing(folder, journal)
                return see_through(place, earlier, folder, journal, on_progress)
        if earlier:
            _close(earlier, job, folder, journal)

        wait_until_gone(folder)
        latest = journal.latest()
        if retry_failed:
            failed = (attempt for attempt in latest.values() if attempt.ending == "failed")
            job = replace(job, again={attempt.trial: attempt.number for attempt in failed})
        if not job.wanted(latest):
            _log.info("Every trial already has its result.")
            _keep_grid(folder, job.plan)
            journal.write(job, Pulse(ending="complete"))
            return standing(folder, journal)

        place = place or ready_place(folder)
        job = place.adapt(job)
        _keep_grid(folder, job.plan)
        _bundle(folder, job.plan)
        folder.stop_request.unlink(missing_ok=True)
        journal.write(job, Pulse())
        place.start(job, journal)
        if detach:
            return standing(folder, journal)
        return see_through(place, job, folder, journal, on_progress)


def _refuse_to_overwrite(folder: SweepFolder, grid: Path) -> None:
    for output in (folder.root / name for name in _OUTPUTS):
        if output.exists() and output.samefile(grid):
            raise InputError(
                f"{grid} would be overwritten by its own results. Copy it to another name and run "
                "the copy; trials that have finished are not run again."
            )
        if output.exists() and not folder.journal.exists():
            raise InputError(
                f"{output} would be overwritten, and {folder.root} is not a run folder. "
                "Choose another folder with --out."
            )


def _is_same(earlier: Job, job: Job) -> bool:
    same_trials = list(earlier.plan.trials) == list(job.plan.trials)
    return same_trials and (earlier.rules, earlier.inventory) == (job.rules, job.inventory)


def _still_holds(place: Place, job: Job, journal: Journal) -> bool:
    try:
        place.fetch(job, journal)
    except JobGoneError:
        return False
    return journal.pulse().ending in (None, "complete")


def _close(earlier: Job, job: Job, folder: SweepFolder, journal: Journal) -> None:
    """Stop the folder's earlier job and fetch its results, so that none is computed twice."""
    # The folder or the node list may have moved, so the new place is asked as well.
    for inventory in dict.fromkeys((earlier.inventory, job.inventory or earlier.inventory)):
        try:
            with public_errors():
                place = place_of(
                    replace(earlier, inventory=earlier.inventory and inventory), folder
                )
                place.stop(earlier)
                place.follow(earlier, journal, lambda: None)
                wind_up(place, earlier, journal)
                return
        except JobGoneError:
            pass
        except RayrigError as error:
            _log.warning("The sweep's earlier cluster is out of reach: %s", error)
    give_up(journal)


def _keep_grid(folder: SweepFolder, plan: Plan) -> None:
    """The results are written into this copy, so the folder needs nothing outside it."""
    grid = Path(plan.source.path)
    copy = folder.root / "input" / grid.name
    copy.parent.mkdir(exist_ok=True)
    if not (copy.exists() and copy.samefile(grid)):
        shutil.copyfile(grid, copy)


def _bundle(folder: SweepFolder, plan: Plan) -> None:
    with tarfile.open(folder.bundle, "w", dereference=True) as archive:
        for name, path in plan.files.items():
            archive.add(path, name)
