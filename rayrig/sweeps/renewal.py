"""A reservation that was extended: the running job learns its new end from the saved manifest."""

import logging
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.requests import NewRules, job_as_asked
from provision.inventory import read_inventory
from rayrig.sweeps.deadline import deadline_in_words
from rayrig.sweeps.request import Request
from rayrig.sweeps.running_job import NOT_YET, RunningJob
from rayrig_common.errors import RayrigError

_log = logging.getLogger(__name__)


def heed_renewal(path: Path, given: str | None = None) -> None:
    """A deadline that was the expiry moves with it.

    A `given` list becomes the job's own, if it has the same nodes under another name. Without
    one, the end only moves later, since another computer may have had a newer manifest.
    """
    with Journal(SweepFolder(path.resolve())) as journal:
        job = next(journal.all(Job), None)
        if not (job and job.inventory and job.rules.expiry) or journal.job_state().ending:
            return
        try:
            listed = read_inventory(Path(given or job.inventory))
            if given not in (None, job.inventory):
                if listed.nodes != read_inventory(Path(job.inventory)).nodes:
                    return
                journal.relocate(job.home, given)
        except RayrigError:  # Whoever needs the list next says what is wrong with it.
            return
        if listed.expires and listed.expires.timestamp() != job_as_asked(journal).rules.expiry:
            try:
                _move(RunningJob(journal), listed.expires.timestamp(), may_shorten=bool(given))
            except RayrigError as error:
                _log.warning("The sweep does not know that its reservation has changed. %s", error)


def _move(running: RunningJob, expiry: float, *, may_shorten: bool) -> None:
    running.catch_up()  # The head may know of a later end than this run folder does.
    job = job_as_asked(running.journal)
    known = job.rules.expiry or 0
    if running.has_ended or expiry == known:
        return
    if expiry > known or may_shorten:
        _send(job, running, f"The reservation now ends on {_in_words(expiry)}.")
    else:
        _log.warning(
            "By %s the reservation ends on %s, but the sweep keeps its later end, %s. Save the "
            "newest manifest. If this one is right, add --deadline expiry.",
            job.inventory,
            _in_words(expiry),
            _in_words(known),
        )


def _in_words(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment).astimezone():%Y-%m-%d %H:%M %Z}"


def _send(job: Job, running: RunningJob, notice: str) -> None:
    rules = job.rules
    if rules.deadline == rules.expiry:
        moved = Request.of({"grid": ".", "inventory": job.inventory}, deadline="expiry").rules()
        rules = replace(rules, deadline=moved.deadline, stop_at=moved.stop_at)
        notice = f"{notice} {deadline_in_words(rules)}"
    elif rules.stop_at:  # Back to this machine's clock, from which `adapted` starts.
        rules = replace(rules, stop_at=rules.stop_at - (rules.expires or 0) + (rules.expiry or 0))
    if running.send(NewRules(running.adapted(rules), notice)):
        _log.info("%s", notice)
    elif not running.has_ended:
        _log.warning("%s", NOT_YET)
