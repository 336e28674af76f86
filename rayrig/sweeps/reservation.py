"""The end of the nodes' reservation, as their manifest gives it."""

import logging
from datetime import datetime
from pathlib import Path

from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.policy.reservation import overrun
from mltasks.record import Launch
from provision.backends import read_backend
from provision.inventory import read_inventory
from rayrig_common.errors import InputError
from rayrig_common.messages import roughly

_log = logging.getLogger(__name__)


def is_expiry(deadline: object) -> bool:
    return isinstance(deadline, str) and deadline.strip().lower() == "expiry"


def expiry_of(inventory: str | Path | None) -> datetime:
    """For `--deadline expiry`."""
    instead = "Give a time instead, such as --deadline 18:30."
    if inventory is None:
        raise InputError(
            f"--deadline expiry is the end of the reservation that -i names, and there is no -i. "
            f"{instead}"
        )
    if read_backend(inventory) or (expires := read_inventory(Path(inventory)).expires) is None:
        raise InputError(
            f"--deadline expiry: {inventory} does not say when its reservation ends. Only a "
            f"testbed's manifest does, in its `expires`. {instead}"
        )
    if expires <= datetime.now().astimezone():
        raise InputError(
            f"--deadline expiry: by {inventory}, the reservation ended on "
            f"{expires.astimezone():%Y-%m-%d at %H:%M %Z}. If it was extended, save the new "
            "manifest."
        )
    return expires


def warn_of_overrun(job: Job, journal: Journal) -> None:
    """At a launch. The grounds are its deadline, and the times of the folder's earlier trials."""
    rules, now = job.rules, job.requested
    if rules.expires is None or rules.expires < now:  # Reading the list has warned of that.
        return
    if rules.stop_at is not None and rules.stop_at > rules.expires:
        _log.warning(
            "The reservation ends in %s, before the deadline. To end in time for it, give "
            "--deadline expiry.",
            roughly(rules.expires - now),
        )
    if clusters := [launch.machines for launch in journal.all(Launch) if launch.machines]:
        from mltasks.engine.policy.dispatcher import Dispatcher  # NumPy is slow to import.

        dispatcher = Dispatcher(job, journal.latest(), now)
        for machine in clusters[-1]:
            dispatcher.add_node(machine)
        if warning := overrun(rules, dispatcher.seconds_left(now), now):
            _log.warning("%s", warning)
