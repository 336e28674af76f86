"""Starting a job in a run folder, which may already hold earlier work."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mltasks.engine.entries import Pulse
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.keeper import wait_until_gone
from rayrig.errors import RayrigError, public_errors
from rayrig.sweeps.following import (
    OnProgress,
    Outcome,
    give_up,
    home_disk,
    see_through,
    standing,
    wind_up,
)
from rayrig.sweeps.inputs import drop_earlier_inputs, keep_inputs, refuse_to_overwrite
from rayrig.sweeps.lock import exclusively
from rayrig.sweeps.place import JobGoneError, Place, place_of

_log = logging.getLogger(__name__)


def launch(
    job: Job,
    ready_place: Callable[[], Place],
    on_progress: OnProgress,
    *,
    retry_failed: bool,
    detach: bool,
) -> Outcome:
    """Run what the job's folder still lacks. `ready_place` is called only if there is any."""
    folder = SweepFolder(Path(job.home))
    resumed = folder.bundle(job.bundle).exists()
    refuse_to_overwrite(folder, None if resumed else Path(job.plan.source.path))
    if not folder.journal.exists():
        ready_place()  # A place that cannot be had leaves no run folder behind.
    with exclusively(folder), home_disk(folder), Journal(folder, create=True) as journal:
        earlier = next(journal.all(Job), None) if journal.pulse().ending is None else None
        if earlier and not retry_failed and _is_under_way(job, earlier, ready_place, journal):
            _log.info("This sweep was already started.")
            job = earlier
        else:
            if earlier:
                _close(earlier, job, folder, journal)
            wait_until_gone(folder)
            if not resumed:
                keep_inputs(folder, job)
            job = _start(job, ready_place, folder, journal, retry_failed)
            detach = detach or journal.pulse().ending == "complete"
        if detach:
            return standing(folder, journal)
        return see_through(ready_place(), job, folder, journal, on_progress)


def _start(
    job: Job,
    ready_place: Callable[[], Place],
    folder: SweepFolder,
    journal: Journal,
    retry_failed: bool,
) -> Job:
    latest = journal.latest()
    if retry_failed:
        failed = (attempt for attempt in latest.values() if attempt.ending == "failed")
        job = replace(job, again={attempt.trial: attempt.number for attempt in failed})
    if job.wanted(latest):
        job = ready_place().adapt(job)
        folder.stop_request.unlink(missing_ok=True)
        journal.write(job, Pulse())
        ready_place().start(job, journal)
    else:
        _log.info("Every trial already has its result.")
        journal.write(job, Pulse(ending="complete"))
    drop_earlier_inputs(folder, job)
    return job


def _is_under_way(
    job: Job, earlier: Job, ready_place: Callable[[], Place], journal: Journal
) -> bool:
    """Whether the folder's earlier job is this very one, and still there to be followed."""
    same_trials = list(earlier.plan.trials) == list(job.plan.trials)
    if not (same_trials and (earlier.rules, earlier.inventory) == (job.rules, job.inventory)):
        return False
    try:
        ready_place().fetch(earlier, journal)
    except JobGoneError:
        return False
    return journal.pulse().ending in (None, "complete")


def _close(earlier: Job, job: Job, folder: SweepFolder, journal: Journal) -> None:
    """Stop the folder's earlier job and fetch its results, so that none is computed twice."""
    # The node list may have moved, so the new one is tried as well.
    lists = (earlier.inventory, job.inventory or earlier.inventory) if earlier.inventory else [None]
    for inventory in dict.fromkeys(lists):
        try:
            with public_errors():
                place = place_of(replace(earlier, inventory=inventory), folder)
                place.stop(earlier)
                place.follow(earlier, journal, lambda: None)
                wind_up(place, earlier, journal)
                return
        except JobGoneError:
            pass
        except RayrigError as error:
            _log.warning("The sweep's earlier cluster is out of reach: %s", error)
    give_up(journal)
