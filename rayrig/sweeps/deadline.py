"""Move the deadline of a running sweep or flow. No trial starts again for it."""

import logging
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from mltasks.engine.job import Rules
from mltasks.engine.requests import NewRules, job_as_asked
from rayrig.sweeps.request import Request
from rayrig.sweeps.running_job import NOT_YET, refuse_if_ended, running_job

_log = logging.getLogger(__name__)

_WISH = "its deadline cannot be moved"


def move_deadline(folder: Path, deadline: str | datetime) -> None:
    """`deadline` is as --deadline takes it."""
    with running_job(folder, _WISH) as running:
        job = job_as_asked(running.journal)
        given = Request.of({"grid": folder, "inventory": job.inventory}, deadline=deadline).rules()
        rules = replace(job.rules, deadline=given.deadline, stop_at=given.stop_at)
        request = NewRules(running.adapted(rules), deadline_in_words(rules))
        if running.send(request):
            _log.info("%s", request.notice)
        else:
            refuse_if_ended(running.journal, _WISH)
            _log.warning("%s", NOT_YET)


def deadline_in_words(rules: Rules) -> str:
    if rules.deadline is None:
        return "The sweep has no deadline now."
    when = datetime.fromtimestamp(rules.deadline).astimezone()
    return f"The deadline is now {when:%Y-%m-%d %H:%M %Z}."
