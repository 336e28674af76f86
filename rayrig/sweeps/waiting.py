"""The launcher's part in the queue: take a place there, and say what the sweep waits for."""

import logging
from collections.abc import Callable

from mltasks.engine.journal import Journal
from rayrig.backends.base import Backend
from rayrig_common.errors import RayrigError
from rayrig_common.messages import listing

_log = logging.getLogger(__name__)


class WaitingNotices:
    """Says what a followed sweep waits for, whenever that has changed."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._told: str | None = None

    def update(self) -> None:
        job_state = self._journal.job_state()
        if job_state.waits_for and job_state.waits_for != self._told:
            _log.warning("The cores are taken. %s", job_state.waits_for)
        elif self._told and not (job_state.waits_for or job_state.ending):
            _log.info("The sweep's turn has come.")
        self._told = job_state.waits_for


def take_place(
    backend: Callable[[], Backend], journal: Journal, *, first: bool, detach: bool
) -> bool:
    """Gives whether other sweeps are ahead. The started job goes on whatever becomes of this.

    A job joins the queue by itself. But the next command may follow a detached one at once.
    """
    if not (first or detach) or journal.job_state().ending:
        return False
    try:
        ahead = backend().enqueue(journal.job().id, journal.folder, first=first)
    except RayrigError as error:
        if first:
            _log.warning("The sweep is started, but not as the first. %s", error)
        return False
    if ahead:
        _log.warning("It is number %d in the queue, behind %s.", len(ahead) + 1, listing(ahead))
    return bool(ahead)
