"""A sweep outlives its launcher, so a study that was cut off may have left one running."""

import logging
from pathlib import Path

from mltasks.engine.journal import Journal
from mltasks.engine.keeper import wait_until_gone
from rayrig.scaling.study import runs_in
from rayrig.sweeps import following
from rayrig_common.errors import RayrigError

_log = logging.getLogger(__name__)


def end_leftovers(study: Path) -> None:
    """One that has finished by itself is fetched, and counts."""
    for folder in runs_in(study):
        try:
            with Journal(folder) as journal:
                running = journal.pulse().ending is None
            if running:
                following.stop(folder.root)
        except RayrigError as error:
            _log.warning("The run in %s is given up: %s", folder.root.name, error)
        if folder.scheduler_lock.exists():
            wait_until_gone(folder)
