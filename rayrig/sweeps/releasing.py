"""`sweep --down`: the cluster is given up once nothing of the sweep is left on it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from provision.inventory import read_inventory
from rayrig import cluster
from rayrig.errors import InputError, RayrigError

_log = logging.getLogger(__name__)


def check_down(inventory: Path | None, *, detach: bool) -> None:
    if inventory is None:
        raise InputError("--down releases the cluster that -i names. Add -i, or leave it out.")
    if detach:
        raise InputError("--down waits for the results, and --detach does not. Give one of them.")
    read_inventory(inventory)  # Only what `up` starts can be taken down.


@contextmanager
def down_afterwards(inventory: Path | None, folder: SweepFolder) -> Iterator[None]:
    """After an error too, unless the sweep may still be running or nothing was started."""
    if inventory is None:
        yield
        return
    try:
        yield
    except InputError:
        if _ending(folder) == "refused":
            _take_down(inventory)
        raise
    except BaseException:
        if _ending(folder):
            _take_down(inventory)
        else:
            _log.warning("The cluster is left as it is. To end it: rayrig down -i %s", inventory)
        raise
    _take_down(inventory)


def _ending(folder: SweepFolder) -> str | None:
    if not folder.journal.exists():
        return None
    with Journal(folder) as journal:
        return journal.pulse().ending


def _take_down(inventory: Path) -> None:
    try:
        sweeps = [sweep for node in cluster.status(inventory) for sweep in node.sweeps]
    except InputError:  # A cloud file with no head may still have a firewall.
        sweeps = []
    if sweeps:
        _log.warning("The cluster stays up for the sweep of %s.", sweeps[0].folder)
        return
    outcome = cluster.down(inventory)
    if outcome.failures:
        raise RayrigError("\n".join(["The results are home.", *outcome.failures.values()]))
    _log.info("The cluster is down.")
