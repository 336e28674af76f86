"""`--down`: take the cluster down once all of its results are fetched."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from rayrig import cluster
from rayrig.backends.cloud import UnfetchedNotes
from rayrig.open_cluster import read_list
from rayrig.sweeps.follow import RefusedError
from rayrig.sweeps.request import Request
from rayrig_common.errors import InputError, RayrigError

_log = logging.getLogger(__name__)

Runs = Callable[[], Iterable[SweepFolder]]


@contextmanager
def down_afterwards(request: Request, runs: Runs) -> Iterator[None]:
    """After a failure too, even one of bringing the cluster up. Bad input leaves it alone."""
    inventory = request.inventory
    if not (request.down and inventory):
        yield
        return
    is_rented_for_this = cluster.is_yet_to_be_rented(inventory)
    try:
        yield
    except BaseException as error:
        if isinstance(error, RefusedError) or not isinstance(error, InputError):
            try:
                _take_down(inventory, runs, even_if_silent=is_rented_for_this)
            except RayrigError as failure:
                _log.warning("%s", failure)
        raise
    _take_down(inventory, runs, even_if_silent=True)


def _take_down(inventory: Path, runs: Runs, *, even_if_silent: bool) -> None:
    if reason := _reason_to_stay(inventory, runs, even_if_silent):
        _log.warning("The cluster stays up: %s. To end it: rayrig down -i %s", reason, inventory)
        return
    if even_if_silent and (cloud := read_list(inventory, None).cloud):
        UnfetchedNotes(cloud).forget([run.root.resolve() for run in runs()])  # These have ended.
    if failures := cluster.down(inventory).failures.values():
        raise RayrigError("\n".join(["The cluster could not be taken down.", *failures]))
    _log.info("The cluster is down.")


def _reason_to_stay(inventory: Path, runs: Runs, even_if_silent: bool) -> str | None:
    if any(map(_is_unfinished, runs())):
        return "it may hold results that are not fetched"
    try:
        nodes = cluster.status(inventory)
    except InputError:  # A cloud file with no head may still have a firewall.
        return None
    for sweep in (sweep for node in nodes for sweep in node.sweeps):
        return f"the sweep of {sweep} runs or waits there"
    if not even_if_silent and any(node.unreachable for node in nodes if node.role == "head"):
        return "its head does not answer, and may be running other sweeps"
    return None


def _is_unfinished(folder: SweepFolder) -> bool:
    if not folder.journal.exists():
        return False
    with Journal(folder) as journal:
        return journal.last_seq() > 0 and journal.job_state().ending is None
